// This file interprets the text of one cell.
#pragma once

#include <array>

#include "io/options.hpp"

namespace lockstep::io {

inline constexpr std::array<std::string_view, 13> kMissingSpellings{
    "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "?", "null", "NULL"};

bool is_spelt_missing(std::string_view cell);
// Returns whether the cell is a word such as None, which is missing only among numbers.
bool is_missing_number(std::string_view cell);
// Returns whether the cell is missing among numbers, in either way.
inline bool is_absent(std::string_view cell) {
  return is_spelt_missing(cell) || is_missing_number(cell);
}

// Parses a number with this decimal mark. With a comma, "1.500" is refused: it may mean 1500.
std::optional<double> parse_cell(std::string_view cell, char decimal);
// Does the same faster, and returns NaN for a cell that is no number.
double number_or_nan(std::string_view cell, char decimal);

// Accepts true, True and TRUE, and their opposites.
std::optional<bool> parse_boolean(std::string_view cell);
// Returns whether the cell is an integer whose last digits a double may lose.
bool is_long_integer(std::string_view cell);

// Returns whether the cell starts with a 0 that no number needs, as 007 does.
inline bool is_zero_padded(std::string_view cell) {
  // Many cells start with 0, and a branch on that alone would often be mispredicted.
  return cell.size() > 1 && (static_cast<int>(cell[0] == '0') & static_cast<int>(cell[1] >= '0') &
                             static_cast<int>(cell[1] <= '9')) != 0;
}

// Also accepts numbers such as 1,5 and 1,234.5 and (3) and 12%, but none with a word as its unit.
bool looks_like_number(std::string_view cell);

// Returns a category's spelling: composed Unicode, without outer blanks. A number gets a point as
// its decimal mark.
std::string as_category(std::string_view cell, char decimal = '.');
// Does the same, but gives equal whole numbers one spelling, as 3, +3 and 3.0, unless one is
// padded.
std::string with_plain_integers(std::string_view cell, char decimal = '.');
// Gives all equal numbers one spelling, as the studies of edition 1 have it.
std::string first_edition_category(std::string_view cell, char decimal = '.');

// Detects the decimal mark from a file's cells.
class DecimalMarks {
 public:
  void observe(std::string_view cell);
  // Returns a comma only if some number needs one, and none needs a point.
  char decimal_mark() const { return has_comma_ && !has_point_ ? ',' : '.'; }
  bool is_certain() const { return has_comma_ != has_point_; }

 private:
  bool has_comma_ = false;
  bool has_point_ = false;
};

struct NumberFormat {
  char decimal = '.';
  bool is_certain = true;  // If it is not, 1,500 may be a number with a decimal comma.
};

// Returns the number in a cell of a numeric column, or nothing if the cell does not fit.
std::optional<double> parse_as(const ColumnSchema& schema, std::string_view cell,
                               NumberFormat format);

// Returns the numbers that stand for a missing value, also as a float32 holds them.
std::vector<double> sentinels_of(const ReadOptions& options);

}  // namespace lockstep::io
