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

// Parses a number with this decimal mark. With a comma, "1.500" is refused: it may mean 1500.
std::optional<double> parse_cell(std::string_view cell, char decimal);
// Does the same faster, and returns NaN for a cell that is no number.
double number_or_nan(std::string_view cell, char decimal);

// Accepts true, True and TRUE, and their opposites.
std::optional<bool> parse_boolean(std::string_view cell);
// Returns whether the cell is an integer whose last digits a double may lose.
bool is_long_integer(std::string_view cell);

// Also accepts formatted numbers, such as 1,5 and 1,234.5 and (3) and 12%.
bool looks_like_number(std::string_view cell);

// Returns the cell's category. Equal numbers, such as 3, +3 and 3.0, are one category.
std::string as_category(std::string_view cell, char decimal = '.');

// Returns true for the comma of 1,500, and false for that of 0,500 or 1,50.
bool may_group_thousands(std::string_view cell, char mark);

// Detects the decimal mark from a file's cells.
class DecimalMarks {
 public:
  void observe(std::string_view cell);
  // Returns a comma only if no number has a point, and some comma cannot be grouping thousands.
  char decimal_mark() const { return has_comma_ && !has_point_ ? ',' : '.'; }

 private:
  bool has_comma_ = false;
  bool has_point_ = false;
};

// Returns the numbers that stand for a missing value, also as a float32 holds them.
std::vector<double> sentinels_of(const ReadOptions& options);

}  // namespace lockstep::io
