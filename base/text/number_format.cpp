#include "base/text/number_format.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text/text.hpp"

namespace lockstep::inline base {

std::string format_number(double value) {
  if (std::isnan(value)) return "undefined";
  const double size = std::abs(value);
  if (size < 1e4 || size >= 1e15) return fmt::format("{:.6g}", value);
  return fmt::format("{:.{}f}", value, value == std::floor(value) ? 0 : 2);
}

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1);
  if (seconds > 1e8) return "years";
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string format_value(const Json& json) {
  if (json.is_null()) return "";
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) return shortest(json.get<double>());
  if (json.is_primitive()) return dump(json);
  Names parts;
  for (const auto& [key, value] : json.items()) {
    parts.push_back((json.is_object() ? key + ": " : "") + format_value(value));
  }
  const std::string inside = join(parts, parts.size());
  return json.is_object() ? "{" + inside + "}" : "[" + inside + "]";
}

}  // namespace lockstep::inline base
