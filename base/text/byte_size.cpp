#include "base/text/byte_size.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text/text.hpp"

namespace lockstep::inline base {
namespace {

constexpr std::string_view kPrefixes = "KMGT";

std::optional<double> bytes_in(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t prefix = lower(kPrefixes).find(unit.front());
  const std::string rest = unit.substr(1);
  if (prefix == std::string::npos || !contains({"", "i", "ib", "b"}, rest)) return std::nullopt;
  return std::pow(rest == "b" ? 1000 : 1024, prefix + 1);
}

}  // namespace

std::optional<size_t> parse_byte_size(std::string_view text) {
  const size_t number_end = text.find_last_of("0123456789") + 1;
  const double bytes = parse_number(trim(text.substr(0, number_end))).value_or(0) *
                       bytes_in(lower(trim(text.substr(number_end)))).value_or(0);
  if (bytes >= 1 && bytes < 0x1p63) return static_cast<size_t>(bytes);
  return std::nullopt;
}

std::string byte_size_text(size_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  double amount = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; amount >= 1024 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1024;
  const double steps = std::pow(10, std::max(0.0, 2 - std::floor(std::log10(amount))));
  return fmt::format("{} {}iB", std::ceil(amount * steps) / steps, kPrefixes[prefix]);
}

}  // namespace lockstep::inline base
