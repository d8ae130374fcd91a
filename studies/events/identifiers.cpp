#include "studies/events/identifiers.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "studies/tables/date.hpp"

namespace lockstep {
namespace {

constexpr size_t kFewestIdentified = 20;  // rows, for their being different not to be chance
constexpr size_t kRowsForFirstLook = 4096;
constexpr double kTellingRepeats = 5;  // by chance, for their absence to mean something

// In lower case. One ends at a sign, and before a capital that follows a small letter.
Names words_in(std::string_view name) {
  Names words(1);
  unsigned char previous = ' ';
  for (const unsigned char byte : name) {
    const bool is_letter = std::isalpha(byte) != 0 || byte > 127;
    if (!is_letter || (std::isupper(byte) != 0 && std::islower(previous) != 0))
      words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(byte));
    previous = byte;
  }
  std::erase(words, "");
  return words;
}

// Of the rows from `begin` to `end` that repeat no earlier row and have a value, sorted.
std::vector<double> sorted_cells(const Column& column, const FirstRows& firsts, size_t begin,
                                 size_t end) {
  std::vector<double> cells;
  for (size_t row = begin; row < end; ++row) {
    if (firsts[row] == row && !column.is_missing(row)) cells.push_back(cell_key(column, row));
  }
  std::ranges::sort(cells);
  return cells;
}

// If they were drawn from the whole numbers, as densely as their middle half is.
double expected_repeats(std::span<const double> sorted) {
  if (sorted.empty()) return 0;
  const double half = static_cast<double>(sorted.size()) / 2;
  return half * half / (sorted[sorted.size() * 3 / 4] - sorted[sorted.size() / 4] + 1);
}

// It may start again, as in tables that were joined end to end.
bool counts_up(const Column& column) {
  size_t steps = 0;
  for (size_t row = 1; row < column.numbers.size(); ++row) {
    steps += column.numbers[row] == column.numbers[row - 1] + 1 ? 1 : 0;
  }
  return steps >= kFewestIdentified && 10 * steps >= 9 * column.size();
}

bool has_values_of_identifier(const Column& column) {
  if (column.is_date) return false;
  if (column.is_text) return !std::ranges::all_of(column.levels, resembles_date);
  return lower(column.name) == "id" || std::ranges::all_of(column.numbers, [](double value) {
           return std::isnan(value) || value == std::floor(value);
         });
}

}  // namespace

bool has_identifier_name(std::string_view name) {
  const Names words = words_in(name);
  if (contains(words, "id") || contains(words, "uuid") || contains(words, "guid")) return true;
  std::string joined;
  for (const std::string& word : words) joined += word;
  for (const std::string stem : {"", "index", "idx", "key", "row", "record", "serial", "entry",
                                 "event", "evt", "user", "customer", "patient", "sample"}) {
    for (const char* ending : {"", "id", "no", "nr", "num", "number", "index"}) {
      if (!joined.empty() && joined == stem + ending) return true;
    }
  }
  return false;
}

bool is_identifier(const Column& column, const FirstRows& firsts, const RowOrigins& origins,
                   size_t files) {
  if (!has_values_of_identifier(column)) return false;
  const bool is_named = has_identifier_name(column.name);
  if (is_named && counts_up(column)) return true;
  const auto repeats = [](const std::vector<double>& sorted) {
    return std::ranges::adjacent_find(sorted) != sorted.end();
  };
  if (repeats(sorted_cells(column, firsts, 0, std::min(origins.rows_of(0), kRowsForFirstLook)))) {
    return false;
  }
  size_t identified = 0;
  double by_chance = 0;
  for (size_t file = 0; file < files; ++file) {
    const std::vector<double> cells =
        sorted_cells(column, firsts, origins.first_row(file), origins.first_row(file + 1));
    if (repeats(cells)) return false;
    identified += cells.size();
    by_chance += expected_repeats(cells);
  }
  const bool is_full = 10 * column.count_missing() <= column.size();
  return is_full && identified >= kFewestIdentified &&
         (is_named || column.is_text || by_chance > kTellingRepeats);
}

}  // namespace lockstep
