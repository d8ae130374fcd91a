#include "io/columns/quantity.hpp"

#include <array>
#include <cmath>
#include <span>

#include "base/text/text.hpp"

namespace lockstep::io {
namespace {

// Only these may come first: any other word in front of a number makes a name, as in "Route 66".
constexpr auto kCurrencies = std::to_array<std::string_view>(
    {"$",   "€",   "£",   "¥",   "₹",   "₩",   "₽", "₺",   "₪",   "US$", "A$",  "C$", "R$",
     "USD", "EUR", "GBP", "JPY", "CHF", "CNY", "INR", "CAD", "AUD", "SEK", "NOK", "DKK"});
constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\u00A0", "\u202F"});
constexpr auto kApostrophes = std::to_array<std::string_view>({"'", "\u2019"});
constexpr auto kMinuses = std::to_array<std::string_view>({"-", "\u2212"});

// Removes the first of the choices that the text starts with, and returns it.
std::string_view take_any(std::string_view& text, std::span<const std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (!text.starts_with(choice)) continue;
    text.remove_prefix(choice.size());
    return choice;
  }
  return {};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Returns the digits before the decimal mark. The last group has three, and any between it and the
// first may have two, as in India.
std::string take_grouped_digits(std::string_view& text, char decimal) {
  std::string digits(take_digits(text));
  if (digits.empty() || digits.size() > 3 || digits[0] == '0') return digits;
  const std::string_view mark = decimal == '.' ? "," : ".";
  std::string pending;
  for (std::string_view rest = text; !take_any(rest, {&mark, 1}).empty() ||
                                     !take_any(rest, kApostrophes).empty() ||
                                     !take_any(rest, kSpaces).empty();) {
    const std::string_view group = take_digits(rest);
    if (group.size() != 3 && (group.size() != 2 || digits.size() > 2)) break;
    pending += group;
    if (group.size() == 2) continue;
    digits += pending;
    pending.clear();
    text = rest;
  }
  return digits;
}

std::optional<double> take_magnitude(std::string_view& text, char decimal) {
  std::string number = take_grouped_digits(text, decimal);
  if (text.starts_with(decimal)) {
    text.remove_prefix(1);
    number.append(".").append(take_digits(text));
  }
  std::string_view rest = text.substr(text.find_first_of("eE") == 0 ? 1 : text.size());
  const std::string_view sign = rest.substr(0, rest.find_first_of("+-") == 0 ? 1 : 0);
  rest.remove_prefix(sign.size());
  if (const std::string_view exponent = take_digits(rest); !exponent.empty()) {
    number.append("e").append(sign).append(exponent);
    text = rest;
  }
  return parse_number(number);
}

// A digit may only end it, as in m2.
bool is_unit(std::string_view text) {
  constexpr size_t kMaxBytes = 16;
  if (text.empty()) return true;
  const auto first = static_cast<unsigned char>(text[0]);
  return (std::isalpha(first) != 0 || first > 127 || text.find_first_of("%$/") == 0) &&
         text.size() <= kMaxBytes && text.find_first_of("0123456789") >= text.size() - 1 &&
         (text.size() != 2 || first != '/');
}

}  // namespace

bool Quantity::has_symbol() const {
  return unit.empty() || unit == "%" || std::ranges::count(kCurrencies, unit) > 0;
}

std::optional<Quantity> parse_quantity(std::string_view cell, char decimal) {
  // Most words end here, as no sign or currency starts with a small letter.
  if (cell.empty() || (cell[0] >= 'a' && cell[0] <= 'z')) return std::nullopt;
  int minuses = 0;
  const auto take_minus = [&] { minuses += take_any(cell, kMinuses).empty() ? 0 : 1; };
  if (cell.starts_with('+')) cell.remove_prefix(1);
  take_minus();
  std::string unit(take_any(cell, kCurrencies));
  take_any(cell, kSpaces);
  // Accounts put a debit in brackets, or its sign last.
  const bool is_bracketed = cell.starts_with('(') && cell.ends_with(')');
  if (is_bracketed || cell.ends_with('-')) {
    ++minuses;
    cell.remove_suffix(1);
    cell.remove_prefix(is_bracketed ? 1 : 0);
    unit += take_any(cell, kCurrencies);
  }
  take_minus();
  const std::optional<double> magnitude = take_magnitude(cell, decimal);
  take_any(cell, kSpaces);
  if (!magnitude || !std::isfinite(*magnitude) || minuses > 1 || !is_unit(cell)) {
    return std::nullopt;
  }
  return Quantity{minuses > 0 ? -*magnitude : *magnitude, unit.append(cell)};
}

std::string_view singular(std::string_view unit) {
  constexpr size_t kLongestSymbol = 3;  // A millisecond is no plural of a metre.
  return unit.substr(0,
                     unit.size() - (unit.size() > kLongestSymbol && unit.ends_with('s') ? 1 : 0));
}

}  // namespace lockstep::io
