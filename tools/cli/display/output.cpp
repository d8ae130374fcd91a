#include "tools/cli/display/output.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace lockstep::cli {
namespace {

size_t characters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void print_note(const std::string& lines) {
  std::fputs((escape_controls(lines, "\n") + "\n").c_str(), stderr);
}

void print_warning(const std::string& message) { print_note("warning: " + message); }

void print_json(const Json& json) { fmt::print("{}\n", dump(json)); }

void print_written(bool as_json, const Json& json, const std::string& what) {
  as_json ? print_json(json) : print_note("Wrote " + what + ".");
}

void print_columns(std::vector<Names> rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (Names& row : rows) {
    for (std::string& cell : row) cell = escape_controls(cell);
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
