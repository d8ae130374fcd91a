// This file splits delimited text into records and cells (RFC 4180), with any kind of line end.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::io {

class CsvScanner {
 public:
  using RowTest = std::function<bool(const std::vector<std::string_view>& cells)>;

  // A line that starts with "# " is a comment, unless `is_hashed_row` accepts its cells.
  CsvScanner(std::string_view text, char delimiter, size_t first_line = 1,
             RowTest is_hashed_row = {})
      : text_(text),
        delimiter_(delimiter),
        is_hashed_row_(std::move(is_hashed_row)),
        current_line_(first_line) {}

  // Moves to the next record, past blank lines and comments.
  bool next();

  // The cells have no quotes or padding, and last until the next call of next().
  const std::vector<std::string_view>& cells() const { return cells_; }
  size_t line() const { return line_; }
  // These return the offsets at which the record starts and, after its line end, ends.
  size_t start() const { return start_; }
  size_t end() const { return position_; }
  // Returns whether the record starts with '#', as a comment does but also a colour or "#N/A".
  bool starts_with_hash() const { return starts_with_hash_; }
  bool has_quoted_cells() const { return !quoted_.empty(); }
  bool is_quoted(size_t cell) const { return cell < quoted_.size() && quoted_[cell]; }
  // Returns whether a cell had to be copied out of the text.
  bool has_copies() const { return !unquoted_.empty(); }
  // These return what the last call of next() skipped.
  const std::vector<size_t>& blank_lines() const { return blanks_; }
  size_t comments_before() const { return comments_; }
  // Returns what is wrong with the record, or an empty text.
  std::string_view error() const { return error_; }

 private:
  bool at_comment() const;
  bool at_line_end() const;
  void skip_line_end();
  void skip_padding();
  bool split_plain_line();
  void split_record();
  std::string_view plain_cell();
  std::string_view quoted_cell();

  std::string_view text_;
  char delimiter_;
  RowTest is_hashed_row_;
  size_t position_ = 0;
  size_t current_line_;

  std::vector<std::string_view> cells_;
  size_t next_feed_ = 0;  // No line feed lies between the position and this.
  std::deque<std::string> unquoted_;
  size_t line_ = 0;
  size_t start_ = 0;
  std::vector<size_t> blanks_;
  size_t comments_ = 0;
  bool starts_with_hash_ = false;
  std::vector<bool> quoted_;  // It ends at the last quoted cell.
  std::string_view error_;
};

}  // namespace lockstep::io
