// This file collects one column's cells. Under a schema it reads them by that. Without one it keeps
// the plain numbers and the other texts apart, as the survey from which a schema is inferred.
#pragma once

#include <unordered_map>

#include "io/columns/inference.hpp"

namespace lockstep::io {

struct ColumnRequest {
  // kVerbatim is text as it is written, with nothing missing and a level for each row.
  enum class Type { kInferred, kNumbers, kText, kVerbatim };

  std::string name;  // It is a column's name or an expression.
  Type type = Type::kInferred;
  bool applies_sentinels = true;  // If it is set, the numbers in ReadOptions::missing apply.
  // It says how to declare the column text, and ends "Correct the cell, or ...".
  std::string text_hint;
  bool is_label = false;  // If it is set, a word such as NA may name a class, and true does.
  bool allows_infinite = false;
  bool omits_free_text = false;  // If it is set, a column of free text comes without rows.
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
    NumberFormat numbers;
    FileColumn::Kind kind = FileColumn::Kind::kCells;
    bool is_literal = false;
  };

  // The first two arguments must outlive the builder.
  ColumnBuilder(const ColumnRequest& request, const ReadOptions& options,
                std::optional<ColumnSchema> schema);

  // Call this once, with a block's cells, which must not be arrays.
  void fill(const Cells& cells, CellFormat format);
  // Adds the rows of a later block. If `max_rows` bounds all the column's rows, the earlier cells
  // never move. A survey takes no more once it has passed the limit on levels.
  void append(const ColumnBuilder& later, size_t max_rows);

  size_t bytes() const;
  const ColumnSurvey& survey() const { return survey_; }
  // Returns whether the survey has the column as the schema would read it.
  bool agrees_with(const ColumnSchema& schema) const;
  // Returns an error if the column has passed a limit, which no later row can undo.
  std::optional<CellError> limit_error() const;
  // These need the builder's own schema, or one that it agrees with.
  std::optional<CellError> error(const ColumnSchema& schema) const;
  Column take(const ColumnSchema& schema);

 private:
  // Counts the cells of one kind, and remembers the first for error messages.
  struct Occurrences {
    size_t count = 0;
    size_t first_row = 0;
    std::string first_cell;

    void observe(size_t row, std::string_view cell);
    void append(const Occurrences& later, size_t rows_before);
  };

  bool has_word_labels() const;
  bool is_sentinel(double number) const;
  // Returns whether the cell is missing, and notes it if it may be a class instead.
  bool take_as_missing(std::string_view cell, bool is_quoted);
  // These return the row's number, or NaN.
  double read_text(std::string_view cell, bool is_quoted = false);
  double read_by_schema(const ColumnSchema& schema, std::string_view cell);
  double read_stored(double number);
  double count_number(double number, std::string_view cell);
  double count_date(double days);
  void add_word(std::string_view cell);
  int code_of(const std::string& level);
  std::string misfit_message(const ColumnSchema& schema) const;

  const ColumnRequest* request_;
  const ReadOptions* options_;
  std::optional<ColumnSchema> schema_;
  std::vector<double> sentinels_;
  CellFormat format_;
  size_t rows_ = 0;
  ColumnSurvey survey_;
  size_t level_bytes_ = 0;
  std::unordered_map<std::string, int> codes_;
  std::unordered_map<std::string_view, int>
      spellings_;  // It caches the words that fill() has seen.
  Occurrences misfits_, infinite_, too_long_;
  Occurrences ambiguous_;  // These labels may be classes, and were read as missing.
};

}  // namespace lockstep::io
