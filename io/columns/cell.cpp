#include "io/columns/cell.hpp"

#include <cmath>
#include <limits>

namespace lockstep::io {
namespace {

// Most cells are like -12.345. With up to 15 digits, both 12345 and 1000 are exact in a double, so
// their quotient is rounded as std::from_chars would round it. Any other text gives NaN.
double short_decimal(std::string_view cell, char decimal) {
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array kSigns{1.0, -1.0};  // A branch on the sign is often mispredicted.
  const auto minuses = static_cast<size_t>(!cell.empty() && cell[0] == '-');
  size_t at = minuses;
  uint64_t digits = 0;
  const auto read_digits = [&] {
    const size_t start = at;
    for (; at < cell.size() && cell[at] >= '0' && cell[at] <= '9'; ++at) {
      digits = 10 * digits + (cell[at] - '0');
    }
    return at - start;
  };
  const size_t whole = read_digits();
  if (at < cell.size() && cell[at] == decimal) ++at;
  const size_t decimals = read_digits();
  if (at < cell.size() || whole + decimals == 0 || whole + decimals >= kPowers.size()) return NAN;
  return kSigns[minuses] * static_cast<double>(digits) / kPowers[decimals];
}

}  // namespace

bool is_spelt_missing(std::string_view cell) {
  return std::ranges::find(kMissingSpellings, cell) != kMissingSpellings.end();
}

bool is_missing_number(std::string_view cell) {
  return cell.size() <= 4 && contains({"none", "null", "na", "n/a", "nan", "nat"}, lower(cell));
}

std::optional<double> parse_cell(std::string_view cell, char decimal) {
  // Fortran writes a double's exponent as in 1.5D-03.
  const size_t mark = cell.find('D');
  if (mark != std::string_view::npos && cell.find(decimal) < mark &&
      cell.find_first_of("+-", mark) == mark + 1) {
    return parse_cell(std::string(cell).replace(mark, 1, "e"), decimal);
  }
  if (decimal == '.') return parse_number(cell);
  if (cell.find('.') != std::string_view::npos) return std::nullopt;
  std::string pointed(cell);
  std::ranges::replace(pointed, decimal, '.');
  return parse_number(pointed);
}

double number_or_nan(std::string_view cell, char decimal) {
  constexpr size_t kMaxShortLength = 17;  // It allows for a sign and a decimal mark.
  double number = NAN;
  if (cell.size() <= kMaxShortLength) number = short_decimal(cell, decimal);
  if (!std::isnan(number)) return number;
  const std::optional<double> longer = decimal == '.' ? parse_number(cell) : std::nullopt;
  if (longer) return *longer;
  return parse_cell(cell, decimal).value_or(NAN);
}

std::optional<bool> parse_boolean(std::string_view cell) {
  if (cell == "true" || cell == "True" || cell == "TRUE") return true;
  if (cell == "false" || cell == "False" || cell == "FALSE") return false;
  return std::nullopt;
}

bool is_long_integer(std::string_view cell) {
  if (cell.size() < 16 ||
      cell.find_first_not_of("0123456789", cell[0] == '-' ? 1 : 0) != std::string_view::npos) {
    return false;
  }
  return std::abs(parse_number(cell).value_or(0)) >= 0x1p53;
}

bool looks_like_number(std::string_view cell) {
  if (parse_cell(cell, '.')) return true;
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
  const double number = number_or_nan(cell, decimal);
  // Longer numbers are identifiers, whose last digits a double would lose.
  return std::abs(number) < 0x1p53 ? shortest(number + 0.0) : std::string(cell);
}

bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.find_first_of("+-") == 0) cell.remove_prefix(1);
  const size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         std::ranges::count_if(cell, [](char c) { return c < '0' || c > '9'; }) == 1;
}

void DecimalMarks::observe(std::string_view cell) {
  if (has_point_) return;
  const size_t mark = cell.find_first_of(",.");
  if (mark == std::string_view::npos || !parse_cell(cell, cell[mark])) return;
  has_point_ = cell[mark] == '.';
  has_comma_ |= !has_point_ && !may_group_thousands(cell, ',') && mark + 1 < cell.size();
}

std::vector<double> sentinels_of(const ReadOptions& options) {
  std::vector<double> numbers;
  for (const std::string& text : options.missing) {
    auto number = parse_number(text);
    if (!number) number = parse_cell(text, ',');
    if (!number) continue;
    numbers.push_back(*number);
    const bool fits_float = std::abs(*number) >= std::numeric_limits<float>::min() &&
                            std::abs(*number) <= std::numeric_limits<float>::max();
    // Whole numbers that a float32 would round are more likely meant as they are.
    if (fits_float && (*number != std::floor(*number) || std::abs(*number) >= 0x1p53)) {
      numbers.push_back(static_cast<float>(*number));
    }
  }
  return numbers;
}

}  // namespace lockstep::io
