// What one cell's text stands for.
#pragma once

#include <array>

#include "io/options.hpp"

namespace lockstep {

inline constexpr std::array<std::string_view, 13> kMissingSpellings{
    "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "?", "null", "NULL"};

bool is_spelt_missing(std::string_view cell);
// Such as None, which is missing among numbers and a category among text.
bool is_missing_number(std::string_view cell);

// A number with this decimal mark. With a comma, "1.500" is refused: it may mean 1500.
std::optional<double> parse_cell(std::string_view cell, char decimal);
// The same, with NaN for what is no number. This is the fast one.
double number_or_nan(std::string_view cell, char decimal);

// true, True or TRUE, and their opposites.
std::optional<bool> parse_truth(std::string_view cell);
// Whether it is written as a whole number, whose last digits a double may lose.
bool is_long_integer(std::string_view cell);

// Also as people dress one up: 1,5 and 1,234.5 and (3) and 12%.
bool looks_like_number(std::string_view cell);

// Numbers are one category if they are equal, as 3, +3 and 3.0 are.
std::string as_category(std::string_view cell, char decimal = '.');

// As the comma of 1,500 may, and that of 0,500 or 1,50 may not.
bool may_group_thousands(std::string_view cell, char mark);

// Tells the decimal mark from a file's cells.
class DecimalMarks {
 public:
  void note(std::string_view cell);
  // A comma only if no number has a point, and some comma cannot be grouping thousands.
  char verdict() const { return has_comma_ && !has_point_ ? ',' : '.'; }

 private:
  bool has_comma_ = false;
  bool has_point_ = false;
};

// The numbers that stand for a missing value, also as a float32 holds them.
std::vector<double> sentinels_of(const ReadOptions& options);

}  // namespace lockstep
