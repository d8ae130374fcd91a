// Tables that a program holds, and lends to a study in place of a file.
#pragma once

#include <filesystem>
#include <memory>

#include "io/file_bytes.hpp"
#include "io/table_file.hpp"

namespace lockstep {

struct MemoryColumn {
  FileColumn column;
  // The cells of these rows. Threads may call it at once.
  std::function<Cells(Block& holder, size_t first, size_t count)> read;
};

struct MemoryColumns {
  size_t rows = 0;
  std::vector<MemoryColumn> columns;

  // The table must outlive them. Throws InputError if it is not well formed.
  static MemoryColumns of(const Table& table);
};

class MemoryFile : public TableFile {
 public:
  static constexpr size_t kUsualBlockRows = 4096;

  MemoryFile(std::string shown, MemoryColumns content, size_t block_rows = kUsualBlockRows);

  std::string row_noun() const override { return "row"; }
  size_t most_rows() const override { return content_.rows; }
  size_t block_count() const override { return (content_.rows + block_rows_ - 1) / block_rows_; }
  Block read(size_t index, std::span<const size_t> positions) const override;

 private:
  MemoryColumns content_;
  size_t block_rows_;
};

// While it lives, its path can stand wherever a data file's can.
class LentTable {
 public:
  explicit LentTable(MemoryColumns content);
  ~LentTable();
  LentTable(const LentTable&) = delete;
  LentTable& operator=(const LentTable&) = delete;

  // "<data>", or "<data 2>" and so on if that is taken.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Whether it has the form of such a path.
bool is_lent(const std::filesystem::path& path);
// Throws InputError if that table is no longer lent.
std::shared_ptr<const TableFile> find_lent(const std::filesystem::path& path);

// lockstep has no Parquet library. A program that has one sets a reader, before it reads any file.
using ParquetReader = std::function<MemoryColumns(const FileBytes&)>;
void set_parquet_reader(ParquetReader reader);
constexpr std::string_view kParquetSignature = "PAR1\x15";
std::shared_ptr<const TableFile> open_parquet(const FileBytes& bytes);

}  // namespace lockstep
