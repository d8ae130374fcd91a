// What one cell's text stands for.
#pragma once

#include <array>
#include <cmath>

#include "studies/csv/options.hpp"

namespace lockstep {

inline bool is_spelt_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 13> kSpellings{
      "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "?", "null", "NULL"};
  return std::find(kSpellings.begin(), kSpellings.end(), cell) != kSpellings.end();
}

// A number with this decimal mark. With a comma, "1.500" is refused: it may mean 1500.
inline std::optional<double> parse_cell(std::string_view cell, char decimal) {
  if (decimal == '.') return parse_number(cell);
  if (cell.find('.') != std::string_view::npos) return std::nullopt;
  std::string pointed(cell);
  std::replace(pointed.begin(), pointed.end(), decimal, '.');
  return parse_number(pointed);
}

// With either decimal mark.
inline bool looks_like_number(std::string_view cell) {
  return parse_cell(cell, '.') || parse_cell(cell, ',');
}

// Programs write whole numbers as "3" or "3.0", which must be one category.
inline std::string_view as_category(std::string_view cell) {
  const size_t point = cell.find('.');
  if (point == std::string_view::npos ||
      cell.find_first_not_of('0', point + 1) != std::string_view::npos) {
    return cell;
  }
  return parse_number(cell.substr(0, point)) ? cell.substr(0, point) : cell;
}

}  // namespace lockstep
