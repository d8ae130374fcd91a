// This file lets a table in a program's memory stand in for a data file.
#pragma once

#include <filesystem>
#include <functional>

#include "io/table_file.hpp"

namespace lockstep::io {

struct MemoryColumn {
  FileColumn column;
  // Returns the cells of these rows. It must be thread-safe.
  std::function<Cells(Block& holder, size_t first, size_t count)> read;
};

struct MemoryColumns {
  size_t rows = 0;
  std::vector<MemoryColumn> columns;

  // The table must outlive the result. Throws InputError if it is not well formed.
  static MemoryColumns of(const Table& table);
};

class MemoryFile : public IndexedFile {
 public:
  MemoryFile(std::string shown, MemoryColumns content, size_t block_rows = 4096);

 private:
  void read_cells(size_t first, std::span<const size_t> positions, Block& block) const override;

  std::vector<MemoryColumn> columns_in_memory_;
};

// Registers a table under a path that can stand for a data file's while this object lives.
class RegisteredTable {
 public:
  explicit RegisteredTable(MemoryColumns content);
  ~RegisteredTable();
  RegisteredTable(const RegisteredTable&) = delete;
  RegisteredTable& operator=(const RegisteredTable&) = delete;

  // Returns "<data>", or "<data 2>" and so on if that is taken.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Returns whether the path has the form of a registered table's.
bool is_memory_path(const std::filesystem::path& path);
// Throws InputError if that table is no longer registered.
std::shared_ptr<const TableFile> find_memory_table(const std::filesystem::path& path);

}  // namespace lockstep::io
