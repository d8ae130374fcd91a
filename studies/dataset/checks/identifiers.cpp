#include "studies/dataset/checks/identifiers.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace lockstep::studies {
namespace {

constexpr size_t kMinRows = 20;          // Fewer rows may all differ by chance.
constexpr size_t kMaxScanPoints = 1000;  // A parameter scan has at most so many distinct integers.
constexpr size_t kRowsForQuickCheck = 4096;
constexpr double kMinExpectedRepeats =
    5;  // The lack of repeats counts only if chance would give more.

constexpr std::array<std::string_view, 12> kWordsThatEndInId{"paid",  "acid",  "grid",   "humid",
                                                             "lipid", "fluid", "liquid", "solid",
                                                             "valid", "void",  "roid",   "rapid"};

// Returns the words in lower case. A word ends at any non-letter, and at a camelCase boundary.
Names words_in(std::string_view name) {
  Names words(1);
  unsigned char previous = ' ';
  for (const unsigned char byte : name) {
    const bool is_letter = std::isalpha(byte) != 0 || byte > 127;
    if (!is_letter || (std::isupper(byte) != 0 && std::islower(previous) != 0)) {
      words.emplace_back();
    }
    if (is_letter) words.back() += static_cast<char>(std::tolower(byte));
    previous = byte;
  }
  std::erase(words, "");
  return words;
}

// Leaves out the missing cells, and the rows that repeat an earlier row.
std::vector<double> sorted_cells(const Column& column, const FirstRows& firsts, size_t begin,
                                 size_t end) {
  std::vector<double> cells;
  for (size_t row = begin; row < end; ++row) {
    if (firsts[row] == row && !column.is_missing(row)) cells.push_back(cell_key(column, row));
  }
  std::ranges::sort(cells);
  return cells;
}

// Assumes integers drawn at random, as densely as the middle half of these lie.
double expected_repeats(std::span<const double> sorted) {
  if (sorted.empty()) return 0;
  const double half = static_cast<double>(sorted.size()) / 2;
  return half * half / (sorted[sorted.size() * 3 / 4] - sorted[sorted.size() / 4] + 1);
}

// Counts the rows at which the column does not go up by one.
size_t breaks_in(const Column& column) {
  size_t breaks = 0;
  for (size_t row = 1; row < column.numbers.size(); ++row) {
    breaks += column.numbers[row] == column.numbers[row - 1] + 1 ? 0 : 1;
  }
  return breaks;
}

// A counter may restart, as in concatenated tables. Unless its name marks it as an identifier, it
// must not look like minutes, weeks, days of the year or years.
bool counts_rows(const Column& column, bool is_named) {
  constexpr size_t kMaxRestarts = 9;
  constexpr double kMaxShortCycle = 60;
  if (column.is_text || column.size() <= kMinRows) return false;
  const size_t breaks = breaks_in(column);
  if (10 * breaks > column.size()) return false;
  const auto [low, high] = extent_of(column.numbers);
  if (std::max(-low, high) >= 0x1p53) return false;  // Adding 1 changes no such double.
  const bool is_calendar = (low >= 1500 && high <= 2200) ||
                           (breaks > 0 && (high <= kMaxShortCycle || (high >= 364 && high <= 366)));
  return is_named || (breaks <= kMaxRestarts && !is_calendar);
}

// Row numbers look like this once a table is shuffled and some of it is held back.
bool fills_range_from_start(std::span<const double> sorted) {
  const auto count = static_cast<double>(sorted.size());
  return !sorted.empty() && sorted.front() >= 0 && sorted.front() <= 1 + count / 20 &&
         sorted.back() <= 2 * count;
}

bool has_values_of_identifier(const Column& column) {
  if (column.is_date) return false;
  if (column.is_text) return true;
  return lower(column.name) == "id" || std::ranges::all_of(column.numbers, [](double value) {
           return std::isnan(value) || value == std::floor(value);
         });
}

}  // namespace

bool has_identifier_name(std::string_view name) {
  const Names words = words_in(name);
  if (contains(words, "id") || contains(words, "uuid") || contains(words, "guid")) return true;
  if (!words.empty() && words.back().ends_with("id")) {
    const auto ends_so = [&](std::string_view word) { return words.back().ends_with(word); };
    return words.back() != "mid" && words.back() != "bid" &&
           std::ranges::none_of(kWordsThatEndInId, ends_so);
  }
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

bool is_identifier(const Column& column, const FirstRows& firsts, const io::RowOrigins& origins,
                   size_t files) {
  if (!has_values_of_identifier(column)) return false;
  const bool is_named = has_identifier_name(column.name);
  if (counts_rows(column, is_named)) return true;
  const auto repeats = [](const std::vector<double>& sorted) {
    return std::ranges::adjacent_find(sorted) != sorted.end();
  };
  if (repeats(sorted_cells(column, firsts, 0, std::min(origins.rows_of(0), kRowsForQuickCheck)))) {
    return false;
  }
  size_t identified = 0;
  double by_chance = 0;
  bool numbers_rows = false;
  for (size_t file = 0; file < files; ++file) {
    const std::vector<double> cells =
        sorted_cells(column, firsts, origins.first_row(file), origins.first_row(file + 1));
    if (repeats(cells)) return false;
    identified += cells.size();
    by_chance += expected_repeats(cells);
    numbers_rows |= fills_range_from_start(cells);
  }
  const bool is_full = 10 * column.count_missing() <= column.size();
  return is_full && identified >= kMinRows &&
         (is_named || column.is_text || numbers_rows ||
          (identified > kMaxScanPoints && by_chance > kMinExpectedRepeats));
}

}  // namespace lockstep::studies
