#include "io/csv/sample.hpp"

#include "io/columns/cell.hpp"
#include "io/csv/scanner.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {
namespace {

constexpr size_t kSampledRecords = 200;
constexpr size_t kSampledBytes = size_t{1} << 20;  // Past this size, a few records are enough.
constexpr size_t kFewRecords = 4;
constexpr std::string_view kDelimiters = "\t;,| ";

// Measures how evenly a delimiter splits the first records.
struct DelimiterScore {
  size_t records = 0;
  // A record with the commonest number of cells above one scores two, or one if it has a stray
  // quote.
  size_t points = 0;
  bool has_other_commas = false;  // Some commas are no decimal marks.
  bool joins_numbers = false;     // Some cell has numbers with blanks between them.

  bool is_majority() const { return points > records; }
};

bool is_list_of_numbers(std::string_view cell) {
  if (cell.find(' ') == std::string_view::npos || looks_like_number(cell)) return false;
  bool has_only_numbers = true;
  for_each_word(cell, [&](std::string_view word) {
    has_only_numbers &= parse_number(word) || is_spelt_missing(word);
  });
  return has_only_numbers;
}

DelimiterScore score_delimiter(char delimiter, std::string_view text) {
  CsvScanner scanner(text, delimiter);
  std::map<size_t, size_t> points_of_width;
  DelimiterScore found;
  for (; found.records < kSampledRecords && scanner.next(); ++found.records) {
    bool has_stray_quote = !scanner.error().empty();
    for (const std::string_view cell : scanner.cells()) {
      found.joins_numbers |= is_list_of_numbers(cell);
      if (scanner.has_quoted_cells()) continue;
      has_stray_quote |= cell.find('"') != std::string_view::npos;
      if (cell.find(',') == std::string_view::npos) continue;
      found.has_other_commas |=
          cell.starts_with(',') || cell.ends_with(',') || !parse_cell(cell, ',');
    }
    if (scanner.cells().size() == 1) continue;
    found.points =
        std::max(found.points, points_of_width[scanner.cells().size()] += has_stray_quote ? 1 : 2);
  }
  return found;
}

// Among equal scores the comma comes late, as it may be a decimal mark, and blanks come last.
char detect_delimiter(std::string_view text, std::optional<char> decimal) {
  const bool may_be_comma = decimal != ',' || text.find('"') != std::string_view::npos;
  char best = may_be_comma ? ',' : ';';
  DelimiterScore best_score;
  for (const char delimiter : kDelimiters) {
    if (delimiter == ',' && !may_be_comma) continue;
    const DelimiterScore found = score_delimiter(delimiter, text);
    bool is_better = found.points > best_score.points;
    if (delimiter == ' ') {
      const bool explains_more =
          found.points >= best_score.points &&
          (best == ',' ? !found.has_other_commas : best == '\t' && best_score.joins_numbers);
      is_better = found.is_majority() && (!best_score.is_majority() || explains_more);
    }
    if (!is_better) continue;
    best_score = found;
    best = delimiter;
  }
  return best;
}

TextPosition below_lines(const TextFile& file, size_t count) {
  TextPosition position;
  for (size_t bytes = kSampledBytes; position.line <= count && position.offset < file.size();) {
    const std::string piece = file.read(position.offset, bytes);
    const bool is_last = position.offset + piece.size() == file.size();
    const size_t before = position.line;
    for (std::string_view rest = piece; position.line <= count && !rest.empty();) {
      const size_t left = rest.size();
      take_line(rest);
      if (rest.empty() && !is_last) break;
      position = {position.offset + left - rest.size(), position.line + 1};
    }
    if (position.line == before) bytes *= 2;
    if (bytes > kMaxRowBytes) refuse_long_row(file, position.line);
  }
  return position;
}

// Excel takes a first line such as sep=; for the delimiter.
std::optional<char> take_declared_delimiter(const TextFile& file, TextPosition& start) {
  const std::string opening = file.read(start.offset, 8);
  std::string_view rest = opening;
  const std::string_view line = take_line(rest);
  if (line.size() != 5 || !line.starts_with("sep=") || line.back() == '"') return std::nullopt;
  start = {start.offset + opening.size() - rest.size(), start.line + 1};
  return line.back();
}

CsvRecord record_at(const CsvScanner& scanner, std::string_view text, size_t offset) {
  const size_t lines =
      count_line_ends(text.substr(scanner.start(), scanner.end() - scanner.start()));
  return {.cells = {scanner.cells().begin(), scanner.cells().end()},
          .start = {offset + scanner.start(), scanner.line()},
          .end = {offset + scanner.end(), scanner.line() + lines},
          .starts_with_hash = scanner.starts_with_hash(),
          .has_quotes = scanner.has_quoted_cells(),
          .error = scanner.error()};
}

std::optional<CsvRecord> last_opening_comment(std::string_view text, TextPosition position,
                                              char delimiter) {
  std::optional<CsvRecord> last;
  for (std::string_view rest = text; rest.find_first_of("#\r\n") == 0; ++position.line) {
    const size_t offset = position.offset + text.size() - rest.size();
    const size_t left = rest.size();
    const std::string_view line = take_line(rest);
    if (line.empty()) continue;
    if (!line.starts_with("# ")) break;
    CsvScanner scanner(line.substr(2), delimiter, position.line);
    if (!scanner.next()) continue;
    last = record_at(scanner, line.substr(2), offset + 2);
    last->end = {offset + left - rest.size(), position.line + 1};
  }
  return last;
}

}  // namespace

CsvSample CsvSample::read(const TextFile& file, const ReadOptions& options) {
  TextPosition start = below_lines(file, options.skip_lines.value_or(0));
  std::optional<char> given = take_declared_delimiter(file, start);
  if (options.delimiter) given = options.delimiter;
  for (size_t bytes = kSampledBytes / 16;; bytes *= 2) {
    const std::string head = file.read(start.offset, bytes);
    const bool is_whole = start.offset + head.size() == file.size();
    CsvSample sample{given ? *given : detect_delimiter(head, options.decimal), start};
    CsvScanner scanner(head, sample.delimiter, start.line);
    const auto has_enough = [&] {
      const size_t count = sample.records.size();
      return count > kSampledRecords ||
             (count >= kFewRecords &&
              sample.records.back().end.offset - start.offset >= kSampledBytes);
    };
    while (!has_enough() && scanner.next()) {
      check_column_count(scanner.cells().size(), file.path());
      if (!is_whole && scanner.end() == head.size()) break;
      sample.records.push_back(record_at(scanner, head, start.offset));
    }
    if (!is_whole && !has_enough() && bytes < kMaxRowBytes) continue;
    if (!is_whole && sample.records.empty()) refuse_long_row(file, start.line);
    sample.opening_comment = last_opening_comment(head, start, sample.delimiter);
    return sample;
  }
}

bool can_detect_delimiter(char delimiter) {
  return kDelimiters.find(delimiter) != std::string_view::npos;
}

}  // namespace lockstep::io
