// This file declares TableFile, the interface that every data format implements.
#pragma once

#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/table/table.hpp"
#include "io/columns/block.hpp"
#include "io/columns/cell.hpp"

namespace lockstep::io {

// Returns column_0, column_1 and so on, for a column that the file does not name.
std::string positional_name(size_t position);
// Returns STEM_0, STEM_1 and so on.
Names numbered_names(std::string_view stem, size_t count);
// Throws InputError if a table may not have this many columns.
void check_column_count(size_t count, const std::string& path);

struct FileColumn {
  enum class Kind {
    kCells,       // The cells are numbers, or text that may spell numbers.
    kText,        // The cells are declared as text, and only an empty one is missing.
    kCategories,  // They are declared as categories, whether they are such text or numbers.
    kDates,       // The numbers are days from the start of 1970.
    kBooleans,    // The numbers are 1 and 0.
    kArrays,
    kUnreadable,
  };

  std::string name;
  Kind kind = Kind::kCells;
  bool is_index = false;  // An index, such as a frame's number, is no feature.
  std::string type;       // Messages name this type if the column is unreadable.

  bool is_declared_text() const { return kind == Kind::kText || kind == Kind::kCategories; }
};

// Holds what a format says about the use of its table.
struct FileHints {
  struct Split {
    size_t training, validation, test;  // These count rows, which lie in this order.
  };

  Names targets;
  std::optional<bool> is_classification;
  std::optional<std::string> weight;
  std::optional<Split> split;
  // A program gave the names and texts, so no name is made up.
  bool is_literal = false;
};

class TableFile {
 public:
  virtual ~TableFile() = default;
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;

  // Returns the path as messages show it.
  const std::string& path() const { return path_; }
  const std::vector<FileColumn>& columns() const { return columns_; }
  const Names& names() const { return names_; }
  const FileHints& hints() const { return hints_; }
  // Returns a warning for each part of the layout that was guessed.
  const Names& warnings() const { return warnings_; }
  NumberFormat number_format() const { return number_format_; }
  // Returns whether only their positions tell the columns apart.
  bool is_positional() const { return is_positional_; }

  bool has(std::string_view name) const { return positions_.contains(name); }
  // Throws InputError unless exactly one column has this name, and it can be read.
  size_t position_of(const std::string& name) const;
  // Returns a message that says why there is no such column, and what to do.
  virtual std::string explain_absence(const std::string& name) const;

  // Returns what Block::row_ids counts.
  virtual std::string row_noun() const { return "line"; }
  // Returns a text such as "events.csv, line 12" for a row of a block.
  std::string location(const Block& block, size_t row) const {
    return fmt::format("{}, {} {}", path_, row_noun(), block.row_ids[row]);
  }
  // Returns an upper bound on the number of rows.
  virtual size_t max_rows() const = 0;
  virtual size_t block_count() const = 0;
  // Reads one block of the columns at these distinct positions. It is thread-safe.
  virtual Block read(size_t block, std::span<const size_t> positions) const = 0;

 protected:
  explicit TableFile(std::string path) : path_(std::move(path)) {}

  void add_column(FileColumn column);
  void add_columns(const Names& names);

  FileHints hints_;
  Names warnings_;
  NumberFormat number_format_;
  bool is_positional_ = false;

 private:
  static constexpr size_t kRepeated = SIZE_MAX;

  std::string path_;
  std::vector<FileColumn> columns_;
  Names names_;
  std::map<std::string, size_t, std::less<>> positions_;
};

// This is the base of formats that know their number of rows, and can go straight to any row.
class IndexedFile : public TableFile {
 public:
  std::string row_noun() const override { return "row"; }
  size_t max_rows() const final { return rows_; }
  size_t block_count() const final { return (rows_ + block_rows_ - 1) / block_rows_; }
  Block read(size_t index, std::span<const size_t> positions) const final;

 protected:
  using TableFile::TableFile;

  size_t rows_ = 0;
  size_t block_rows_ = 1;

 private:
  // Fills the block's columns with block.rows() cells each, from the row `first` on.
  virtual void read_cells(size_t first, std::span<const size_t> positions, Block& block) const = 0;
};

struct ArrayLength {
  std::string name;
  size_t rows;
};

// Returns the length that all of a file's arrays have, or else that of the `expected` columns. An
// array of several dimensions has the columns NAME_0, NAME_1 and so on. Throws InputError if the
// length stays ambiguous.
size_t choose_length(std::span<const ArrayLength> arrays, const Names& expected,
                     const std::string& path);

// Returns those of the named columns that have one value in each row, and warns of the others.
Names scalar_columns(const TableFile& file, const Names& names, const Warn& warn);

}  // namespace lockstep::io
