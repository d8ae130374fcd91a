#include "io/csv/header.hpp"

#include <set>

#include "io/columns/cell.hpp"
#include "io/columns/date.hpp"

namespace lockstep {
namespace {

bool is_figure(std::string_view cell) { return looks_like_number(cell) || parse_date(cell); }
bool is_absent(std::string_view cell) { return is_spelt_missing(cell) || is_missing_number(cell); }

// As pandas numbers its columns from 0, and as years follow each other.
bool counts_up(const Names& first, const std::vector<ColumnEvidence>& columns) {
  std::vector<int64_t> figures;
  bool has_fractions = false;
  for (size_t i = 0; i < first.size(); ++i) {
    if (!is_figure(first[i])) continue;
    const int64_t figure = parse_integer(first[i]).value_or(-1);
    if (figure < 0 || std::to_string(figure) != first[i] ||
        (!figures.empty() && figure - 1 != figures.back())) {
      return false;
    }
    figures.push_back(figure);
    has_fractions |= columns[i].has_fractions;
  }
  if (figures.size() < 2) return false;
  if (figures.front() == 0) return figures.size() > 2 || has_fractions;
  return has_fractions && figures.size() < first.size();
}

}  // namespace

bool is_word(std::string_view cell) { return !is_absent(cell) && !is_figure(cell); }

Names header_names(Names cells) {
  if (cells[0].starts_with('#')) cells[0] = std::string(trim(cells[0].substr(1)));
  return cells;
}

bool holds_expected(const CsvRecord& record, const Names& expected) {
  const Names cells = header_names(record.cells);
  bool holds_any = false;
  for (const std::string& name : expected) {
    if (contains(cells, name)) {
      holds_any = true;
    } else if (name.find_first_of("+-*/%^<>=!&|([`") == std::string::npos) {
      return false;
    }
  }
  return holds_any;
}

bool holds_only_words(const CsvRecord& record) {
  return std::ranges::none_of(record.cells, is_figure);
}

std::vector<ColumnEvidence> evidence_of(const Names& first, Records rows) {
  std::vector<ColumnEvidence> columns(first.size());
  for (const CsvRecord& row : rows) {
    for (size_t i = 0; i < first.size() && row.cells.size() == first.size(); ++i) {
      const std::string& cell = row.cells[i];
      if (is_absent(cell)) continue;
      ++(is_figure(cell) ? columns[i].numbers : columns[i].words);
      columns[i].has_fractions |= cell.find_first_of(".,") != std::string::npos;
      columns[i].first_recurs |= cell == first[i];
    }
  }
  return columns;
}

std::optional<bool> judge_header(Records table) {
  const Names first = header_names(table[0].cells);
  const std::vector<ColumnEvidence> columns = evidence_of(first, table.subspan(1));
  size_t names = 0;  // words on top of numbers
  size_t numbers = 0;
  size_t recurring = 0;  // words that come again beneath
  for (size_t i = 0; i < first.size(); ++i) {
    if (is_absent(first[i])) continue;
    if (is_figure(first[i])) {
      ++numbers;
    } else if (columns[i].numbers > columns[i].words) {
      ++names;
    } else if (columns[i].first_recurs) {
      ++recurring;
    }
  }
  if (numbers == 0 && (names > 0 || recurring == 0)) return true;
  if (names > numbers && recurring == 0) return true;
  if (recurring == 0 && counts_up(first, columns)) return std::nullopt;
  if (names == 0 || recurring > 0 || numbers > 2 * names) return false;
  return std::nullopt;
}

bool omits_row_names(Records table) {
  if (table.size() < 2 || !table[0].has_quotes || !holds_only_words(table[0])) return false;
  std::set<std::string_view> names;
  return std::ranges::all_of(table.subspan(1), [&](const CsvRecord& row) {
    return row.has_quotes && row.cells.size() == table[0].cells.size() + 1 &&
           names.insert(row.cells[0]).second;
  });
}

}  // namespace lockstep
