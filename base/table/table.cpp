#include "base/table/table.hpp"

#include <unordered_map>

#include "base/error.hpp"

namespace lockstep::inline base {

bool Column::is_missing(size_t row) const {
  return is_text ? codes[row] == kMissing : std::isnan(numbers[row]);
}

size_t Column::count_missing() const {
  if (is_text) return std::ranges::count(codes, kMissing);
  return numbers.count_nan();
}

bool Column::has_three_numbers() const {
  std::vector<double> met;
  return std::ranges::any_of(numbers, [&](double value) {
    if (std::isfinite(value) && std::ranges::count(met, value) == 0) met.push_back(value);
    return met.size() > 2;
  });
}

std::string Column::text(size_t row) const {
  if (is_missing(row)) return {};
  return is_text ? levels[codes[row]] : shortest(numbers[row]);
}

Column Column::select(std::span<const size_t> rows) const {
  Column chosen{.name = name,
                .is_text = is_text,
                .is_date = is_date,
                .levels = levels,
                .text_kind = text_kind};
  if (!is_text) {
    chosen.numbers = numbers.select(rows);
    return chosen;
  }
  chosen.codes.reserve(rows.size());
  for (const size_t row : rows) chosen.codes.push_back(codes[row]);
  return chosen;
}

Column Column::select_compactly(std::span<const size_t> rows) const {
  if (levels.size() <= rows.size() || !is_text) return select(rows);
  Column chosen{.name = name, .is_text = true, .text_kind = text_kind};
  std::unordered_map<int, int> new_codes{{kMissing, kMissing}};
  chosen.codes.reserve(rows.size());
  for (const size_t row : rows) {
    const auto [entry, is_new] =
        new_codes.try_emplace(codes[row], static_cast<int>(chosen.levels.size()));
    if (is_new) chosen.levels.push_back(levels[codes[row]]);
    chosen.codes.push_back(entry->second);
  }
  return chosen;
}

const Column& Table::column(std::string_view name) const {
  if (const Column* found = find_named(columns, name)) return *found;
  refuse("the table has no column {}. {}", quote(name), suggest(name, names_of(columns)));
}

std::vector<PageReleaser> Table::page_releasers() {
  std::vector<PageReleaser> releasers;
  releasers.reserve(columns.size());
  for (Column& column : columns) releasers.push_back(column.page_releaser());
  return releasers;
}

void Table::append(const Table& more) {
  for (size_t i = 0; i < more.columns.size(); ++i) {
    Column& column = columns[i];
    column.numbers.append(more.columns[i].numbers, 0);
    std::ranges::copy(more.columns[i].codes, std::back_inserter(column.codes));
  }
}

Table Table::select(std::span<const size_t> rows) const {
  Table chosen;
  for (const Column& column : columns) chosen.columns.push_back(column.select(rows));
  return chosen;
}

Table Table::select_compactly(std::span<const size_t> rows) const {
  Table chosen;
  for (const Column& column : columns) chosen.columns.push_back(column.select_compactly(rows));
  return chosen;
}

}  // namespace lockstep::inline base
