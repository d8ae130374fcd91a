// This file collects one column's cells, and infers whether they are numbers or text.
#pragma once

#include <map>

#include "base/table/table.hpp"
#include "io/columns/block.hpp"
#include "io/options.hpp"

namespace lockstep::io {

struct ColumnRequest {
  // kVerbatim is text as it is written, with nothing missing and a level for each row.
  enum class Type { kInferred, kNumbers, kText, kVerbatim };

  std::string name;  // It is a column's name or an expression.
  Type type = Type::kInferred;
  bool applies_sentinels = true;  // If it is set, the numbers in ReadOptions::missing apply.
  // It says how to declare the column text, and ends "Correct the cell, or ...".
  std::string text_hint;
  bool parses_booleans = true;  // If it is set, true and false are read as 1 and 0.
  bool is_label = false;        // If it is set, a word such as NA may name a class.
  size_t max_levels = kMaxLevels;
  // If it is not empty, it has each source's expression in place of `name`. An empty one gives 1.
  Names by_source;
};

class ColumnBuilder {
 public:
  // Describes a cell that does not fit the column.
  struct CellError {
    size_t row;
    std::string message;
  };

  // Says how a file writes its cells.
  struct CellFormat {
    char decimal = '.';
    bool is_declared_text = false;  // If it is set, NA is a category.
    bool is_literal = false;        // If it is set, 007 is not 7.
  };

  // Both arguments must outlive the builder.
  ColumnBuilder(const ColumnRequest& request, const ReadOptions& options);

  // Call this once, with a block's cells, which must not be arrays.
  void fill(const Cells& cells, CellFormat format);
  // Adds the rows of a later block. If `max_rows` bounds all the column's rows, the earlier cells
  // never move.
  void append(const ColumnBuilder& later, size_t max_rows);

  size_t bytes() const;
  // Returns an error if the column has passed a limit, which no later row can undo.
  std::optional<CellError> limit_error() const;
  std::optional<CellError> error() const;
  // If the column holds mostly text and also numbers, it must be read again as Type::kText.
  bool is_text_with_numbers() const;
  Column take();

 private:
  // Counts the cells of one kind, and remembers the first for error messages.
  struct Occurrences {
    size_t count = 0;
    size_t first_row = 0;
    std::string first_cell;

    void observe(size_t row, std::string_view cell);
    void append(const Occurrences& later, size_t rows_before);
  };

  struct Word {
    int code;
    bool is_formatted;
    bool may_be_number;  // It is a missing number or a boolean.
  };

  bool is_text() const;
  bool has_word_labels() const;
  bool is_sentinel(double number) const;
  // Returns whether the cell is missing, and notes it if it may be a class instead.
  bool take_as_missing(std::string_view cell, bool is_quoted);
  // These return the row's number, or NaN.
  double read_text(std::string_view cell, bool is_quoted = false);
  double read_number(double number, std::string_view cell);
  void add_word(std::string_view cell);
  int code_of(const std::string& level);

  const ColumnRequest* request_;
  const ReadOptions* options_;
  std::vector<double> sentinels_;
  CellFormat format_;
  size_t rows_ = 0;
  Column column_;  // Each of its arrays may end at the last cell of its kind.
  size_t level_bytes_ = 0;
  std::map<std::string, int> codes_;
  std::map<std::string, Word, std::less<>> spellings_;  // It caches the words that fill() has seen.
  Occurrences numbers_, words_, infinite_, too_long_;
  Occurrences dates_, plain_;  // Together, these make up `numbers_`.
  Occurrences booleans_;       // Booleans are kept both as numbers and as text.
  Occurrences formatted_;      // These words look like numbers.
  Occurrences ambiguous_;      // These labels may be classes, and were read as missing.
};

}  // namespace lockstep::io
