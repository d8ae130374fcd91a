#include "io/columns/cell.hpp"

#include <utf8proc.h>

#include <cmath>
#include <limits>
#include <memory>

#include "io/columns/date.hpp"
#include "io/columns/quantity.hpp"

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

std::string_view without_outer_blanks(std::string_view cell) {
  constexpr std::string_view kFixedSpace = "\u00A0";
  for (cell = trim(cell); cell.starts_with(kFixedSpace);) {
    cell = trim(cell.substr(kFixedSpace.size()));
  }
  while (cell.ends_with(kFixedSpace)) cell = trim(cell.substr(0, cell.size() - kFixedSpace.size()));
  return cell;
}

std::string composed(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 128; })) {
    return std::string(text);
  }
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                             std::ssize(text), &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return std::string(size < 0 ? text : std::string_view(reinterpret_cast<char*>(bytes), size));
}

// Without its sign, 0.1 could be a tenth or a thousandth. Beside 4.8K, 804 is not in thousands.
bool may_lack_unit(double number, std::string_view unit) {
  static const Names multipliers{"k", "m", "b", "mm", "mn", "bn", "thousand", "million", "billion"};
  if (number == 0 || unit.empty()) return true;
  return unit == "%" ? std::abs(number) > 1 : !contains(multipliers, lower(unit));
}

std::optional<double> parse_amount(std::string_view cell, std::string_view unit,
                                   NumberFormat format) {
  if (const std::optional<double> bare = parse_cell(cell, format.decimal)) {
    return may_lack_unit(*bare, unit) ? bare : std::nullopt;
  }
  const std::optional<Quantity> quantity = parse_quantity(cell, format.decimal);
  if (!quantity) return unit.empty() ? std::optional<double>(parse_boolean(cell)) : std::nullopt;
  if (!quantity->unit.empty() && singular(quantity->unit) != singular(unit)) return std::nullopt;
  if (quantity->unit.empty() && !may_lack_unit(quantity->value, unit)) return std::nullopt;
  const std::optional<Quantity> other =
      format.is_certain ? std::nullopt : parse_quantity(cell, ',');
  if (other && other->value != quantity->value && cell.find(',') != std::string_view::npos) {
    return std::nullopt;
  }
  return quantity->value;
}

std::optional<double> parse_truth(std::string_view cell) {
  static const Names trues{"true", "1", "1.0", "yes", "t", "y"};
  static const Names falses{"false", "0", "0.0", "no", "f", "n"};
  const std::string word = lower(cell);
  if (contains(trues, word)) return 1;
  return contains(falses, word) ? std::optional(0.0) : std::nullopt;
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
  return parse_cell(cell, '.') || std::ranges::any_of(std::string_view(".,"), [&](char decimal) {
           const std::optional<Quantity> quantity = parse_quantity(cell, decimal);
           return quantity && quantity->has_symbol();
         });
}

std::string as_category(std::string_view cell, char decimal) {
  std::string text = composed(without_outer_blanks(cell));
  if (decimal != '.' && parse_cell(text, decimal)) std::ranges::replace(text, decimal, '.');
  return text;
}

std::string with_plain_integers(std::string_view cell, char decimal) {
  const std::string text = as_category(cell, decimal);
  const double number = number_or_nan(text, '.');
  return number == std::floor(number) && !is_zero_padded(text) ? first_edition_category(text)
                                                               : text;
}

std::string first_edition_category(std::string_view cell, char decimal) {
  const double number = number_or_nan(cell, decimal);
  // Longer numbers are identifiers, whose last digits a double would lose.
  return std::abs(number) < 0x1p53 ? shortest(number + 0.0) : std::string(cell);
}

void DecimalMarks::observe(std::string_view cell) {
  if (cell.find_first_of(",.") == std::string_view::npos || cell.ends_with(',')) return;
  const std::optional<Quantity> with_point = parse_quantity(cell, '.');
  const std::optional<Quantity> with_comma = parse_quantity(cell, ',');
  has_point_ |= with_point && (!with_comma || cell.starts_with('$') || cell.starts_with("£"));
  has_comma_ |= with_comma && !with_point;
}

std::optional<double> parse_as(const ColumnSchema& schema, std::string_view cell,
                               NumberFormat format) {
  constexpr size_t kCompactDate = 8;
  const std::string_view detail = schema.format ? std::string_view(*schema.format) : "";
  if (schema.type == ColumnType::kBoolean) return parse_truth(cell);
  if (schema.type != ColumnType::kDate) return parse_amount(cell, detail, format);
  if (cell.size() != kCompactDate || !parse_integer(cell)) return parse_date(cell, detail);
  return parse_iso_date(std::string(cell).insert(6, "-").insert(4, "-"));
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
