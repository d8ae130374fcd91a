#include "studies/csv/cell.hpp"

#include <array>
#include <cmath>

namespace lockstep {

bool is_spelt_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 13> kSpellings{
      "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "?", "null", "NULL"};
  return std::ranges::find(kSpellings, cell) != kSpellings.end();
}

std::optional<double> parse_cell(std::string_view cell, char decimal) {
  if (decimal == '.') return parse_number(cell);
  if (cell.find('.') != std::string_view::npos) return std::nullopt;
  std::string pointed(cell);
  std::ranges::replace(pointed, decimal, '.');
  return parse_number(pointed);
}

bool looks_like_number(std::string_view cell) {
  if (parse_number(cell)) return true;
  std::string bare(cell);
  for (const std::string_view mark :
       {",", ".", "'", "\u00A0", "\u202F", "\u2212", "$", "€", "£", "%", "(", ")"}) {
    for (size_t at = bare.find(mark); at != std::string::npos; at = bare.find(mark, at)) {
      bare.erase(at, mark.size());
    }
  }
  if (bare.ends_with('-')) bare.pop_back();
  return std::isfinite(parse_number(trim(bare)).value_or(NAN));
}

std::string as_category(std::string_view cell, char decimal) {
  const double number = parse_cell(cell, decimal).value_or(NAN);
  // Longer numbers are identifiers, whose last digits a double would lose.
  return std::abs(number) < 0x1p53 ? shortest(number + 0.0) : std::string(cell);
}

std::vector<double> sentinels_of(const CsvOptions& options) {
  std::vector<double> numbers;
  for (const std::string& text : options.missing) {
    auto number = parse_number(text);
    if (!number) number = parse_cell(text, options.decimal);
    if (number) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace lockstep
