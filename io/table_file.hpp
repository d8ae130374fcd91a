// A file that holds a table, in any format.
#pragma once

#include <map>

#include "base/error.hpp"
#include "base/table/table.hpp"
#include "io/columns/block.hpp"

namespace lockstep {

// The name of a column that the file does not name: column_0, column_1, ...
std::string positional_name(size_t position);
// STEM_0, STEM_1, ...
Names numbered_names(std::string_view stem, size_t count);
// Throws InputError if that is more than a table may have.
void check_column_count(size_t count, const std::string& path);

struct FileColumn {
  enum class Kind {
    kCells,       // numbers, or text that may spell them
    kCategories,  // declared as text, of which only an empty cell is missing
    kArrays,
    kUnreadable,
  };

  std::string name;
  Kind kind = Kind::kCells;
  bool is_index = false;  // such as a frame's number, which is no feature
  std::string type;       // of one that is unreadable
};

// What a format says about the use of its table.
struct FileHints {
  struct Split {
    size_t training, validation, test;  // rows, in this order
  };

  Names targets;
  std::optional<bool> is_classification;
  std::optional<std::string> weight;
  std::optional<Split> split;
  // A program gave its names and texts, so none is made up, and "007" is not the category 7.
  bool is_literal = false;
};

class TableFile {
 public:
  virtual ~TableFile() = default;
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;

  // As messages show it.
  const std::string& path() const { return path_; }
  const std::vector<FileColumn>& columns() const { return columns_; }
  const Names& names() const { return names_; }
  const FileHints& hints() const { return hints_; }
  // What was guessed, and is worth a warning.
  const Names& notes() const { return notes_; }
  char decimal() const { return decimal_; }
  // Whether nothing but their places tells the columns apart.
  bool is_positional() const { return is_positional_; }

  bool has(std::string_view name) const { return positions_.contains(name); }
  // Throws InputError unless exactly one column has this name, and it can be read.
  size_t position_of(const std::string& name) const;
  // Why there is no such column, and what to do.
  virtual std::string explain_absence(const std::string& name) const;

  // What Block::places counts.
  virtual std::string row_noun() const { return "line"; }
  // It has no more rows than this.
  virtual size_t most_rows() const = 0;
  virtual size_t block_count() const = 0;
  // Of the columns at these positions, of which none comes twice. Threads may call it at once.
  virtual Block read(size_t block, std::span<const size_t> positions) const = 0;

 protected:
  explicit TableFile(std::string path) : path_(std::move(path)) {}

  void add_column(FileColumn column);
  void add_columns(const Names& names);

  FileHints hints_;
  Names notes_;
  char decimal_ = '.';
  bool is_positional_ = false;

 private:
  static constexpr size_t kRepeated = SIZE_MAX;

  std::string path_;
  std::vector<FileColumn> columns_;
  Names names_;
  std::map<std::string, size_t, std::less<>> positions_;
};

// Of these columns, those with one number or text in each row. It warns of the others.
Names scalar_columns(const TableFile& file, const Names& names, const Warn& warn);

}  // namespace lockstep
