#include "tools/cli/files/table_writer.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"
#include "io/columns/cell.hpp"
#include "io/columns/date.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {
namespace {

// Returns whether a spreadsheet would evaluate the text. It does not for a number or a lone sign.
bool is_formula(std::string_view text) {
  if (text.find_first_of("\t\r") == 0) return true;
  text = trim(text);
  if (text.size() < 2 || text.find_first_of("=+-@") != 0) return false;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  return !parse_number(with_point);
}

std::string csv_cell(std::string text) {
  // Without quotes, a class such as NA would be read back as missing.
  const bool is_plain = text.find_first_of(",;\t\"\r\n") == std::string::npos &&
                        !text.starts_with('#') && (text.empty() || !io::is_spelt_missing(text));
  if (is_plain) return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

// Writes the dates as text, all of a column with their time if any has one.
Table with_written_dates(Table table) {
  for (Column& column : table.columns) {
    if (!column.is_date) continue;
    const bool has_times =
        std::ranges::any_of(column.numbers, [](double days) { return days > std::floor(days); });
    Column written{.name = column.name, .is_text = true};
    for (const double days : column.numbers) {
      written.codes.push_back(std::isnan(days) ? Column::kMissing
                                               : static_cast<int>(written.levels.size()));
      written.levels.push_back(io::date_text(days, has_times));
    }
    column = std::move(written);
  }
  return table;
}

bool has_dates(const Table& table) { return std::ranges::any_of(table.columns, &Column::is_date); }

std::string json_cell(const Column& column, size_t row) {
  if (column.is_missing(row)) return "null";
  if (column.is_text) return dump(column.text(row));
  return std::isfinite(column.numbers[row]) ? shortest(column.numbers[row]) : "null";
}

}  // namespace

void write_csv(const Table& table, FILE* to, std::string_view comments) {
  if (has_dates(table)) {
    write_csv(with_written_dates(table), to, comments);
    return;
  }
  size_t guarded = 0;
  const auto text_cell = [&](const std::string& text) {
    const bool needs_guard = is_formula(text);
    guarded += needs_guard ? 1 : 0;
    return csv_cell(needs_guard ? '\'' + text : text);
  };
  const auto write_line = [&](auto text_of) {
    std::string line;
    for (const Column& column : table.columns) line += text_of(column) + ',';
    line.back() = '\n';
    fmt::print(to, "{}", line);
  };
  write_line([&](const Column& column) { return text_cell(column.name); });
  fmt::print(to, "{}", comments);
  for (size_t row = 0; row < table.rows(); ++row) {
    write_line([&](const Column& column) {
      return column.is_text ? text_cell(column.text(row)) : column.text(row);
    });
  }
  if (guarded == 0) return;
  print_warning(
      fmt::format("an apostrophe now starts {}, which a spreadsheet would take for a formula. "
                  "Parquet, ROOT and JSON "
                  "output keep each cell as it is.",
                  counted(guarded, "cell")));
}

void write_json_rows(const Table& table, FILE* to) {
  if (has_dates(table)) {
    write_json_rows(with_written_dates(table), to);
    return;
  }
  Names keys;
  keys.reserve(table.columns.size());
  for (const Column& column : table.columns) keys.push_back(dump(column.name) + ':');
  fmt::print(to, "[");
  for (size_t row = 0; row < table.rows(); ++row) {
    std::string line = row == 0 ? "{" : ",\n{";
    for (size_t i = 0; i < keys.size(); ++i) {
      line += keys[i] + json_cell(table.columns[i], row) + ',';
    }
    line.back() = '}';
    fmt::print(to, "{}", line);
  }
  fmt::print(to, "]\n");
}

void save_csv(const Table& table, const std::filesystem::path& path) {
  save_stream(path, [&](FILE* file) { write_csv(table, file); });
}

}  // namespace lockstep::cli
