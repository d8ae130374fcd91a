#include "tools/cli/output.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace lockstep::cli {
namespace {

size_t characters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void print_remark(const std::string& lines) {
  std::fputs((visible(lines, "\n") + "\n").c_str(), stderr);
}

void print_warning(const std::string& message) { print_remark("warning: " + message); }

void print_json(const Json& json) { fmt::print("{}\n", dump(json)); }

std::string figure(double value) {
  if (std::isnan(value)) return "undefined";
  const double size = std::abs(value);
  if (size < 1e4 || size >= 1e15) return fmt::format("{:.6g}", value);
  return fmt::format("{:.{}f}", value, value == std::floor(value) ? 0 : 2);
}

std::string duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1);
  if (seconds > 1e8) return "years";
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string plain(const Json& json) {
  if (json.is_null()) return "";
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) return shortest(json.get<double>());
  if (json.is_primitive()) return dump(json);
  Names parts;
  for (const auto& [key, value] : json.items()) {
    parts.push_back((json.is_object() ? key + ": " : "") + plain(value));
  }
  const std::string inside = join(parts, parts.size());
  return json.is_object() ? "{" + inside + "}" : "[" + inside + "]";
}

void print_columns(std::vector<Names> rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (Names& row : rows) {
    for (std::string& cell : row) cell = visible(cell);
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characters(row[i]));
  }
  for (const Names& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(widths[i] - characters(row[i]) + 2, ' ');
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace lockstep::cli
