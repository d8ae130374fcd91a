#include "io/csv/layout.hpp"

#include <cmath>
#include <set>

#include "io/columns/cell.hpp"
#include "io/columns/date.hpp"
#include "io/columns/quantity.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {
namespace {

using Records = std::span<const CsvRecord>;

// Holds what the cells beneath say about one cell of the first record.
struct ColumnEvidence {
  size_t numbers = 0;
  size_t words = 0;
  bool has_fractions = false;
  bool first_recurs = false;
};

bool is_numeric(std::string_view cell) { return looks_like_number(cell) || is_date(cell); }

// Returns whether the first record counts up, as pandas' column numbers and years do.
bool counts_up(const Names& first, const std::vector<ColumnEvidence>& columns) {
  std::vector<int64_t> labels;
  bool has_fractions = false;
  for (size_t i = 0; i < first.size(); ++i) {
    if (!is_numeric(first[i])) continue;
    const int64_t label = parse_integer(first[i]).value_or(-1);
    if (label < 0 || std::to_string(label) != first[i] ||
        (!labels.empty() && label - 1 != labels.back())) {
      return false;
    }
    labels.push_back(label);
    has_fractions |= columns[i].has_fractions;
  }
  if (labels.size() < 2) return false;
  if (labels.front() == 0) return labels.size() > 2 || has_fractions;
  return has_fractions && labels.size() < first.size();
}

// Returns whether the cell is neither missing, nor a number, nor a date.
bool is_word(std::string_view cell) { return !is_absent(cell) && !is_numeric(cell); }

// Removes the # that may come before the first name.
Names header_names(Names cells) {
  if (cells[0].starts_with('#')) cells[0] = std::string(trim(cells[0].substr(1)));
  return cells;
}

// An expression among the expected names need not be there.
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
  return std::ranges::none_of(record.cells, is_numeric);
}

// Uses only the rows that are as wide as `first`.
std::vector<ColumnEvidence> evidence_of(const Names& first, Records rows) {
  std::vector<ColumnEvidence> columns(first.size());
  for (const CsvRecord& row : rows) {
    for (size_t i = 0; i < first.size() && row.cells.size() == first.size(); ++i) {
      const std::string& cell = row.cells[i];
      if (is_absent(cell)) continue;
      ++(is_numeric(cell) ? columns[i].numbers : columns[i].words);
      columns[i].has_fractions |= cell.find_first_of(".,") != std::string::npos;
      columns[i].first_recurs |= cell == first[i];
    }
  }
  return columns;
}

// Returns whether the first record is a header, or nothing if it could be either.
std::optional<bool> looks_like_header(Records table) {
  const Names first = header_names(table[0].cells);
  const std::vector<ColumnEvidence> columns = evidence_of(first, table.subspan(1));
  size_t names = 0;  // It counts the words on top of numbers.
  size_t numbers = 0;
  size_t recurring = 0;  // It counts the words that come again beneath.
  for (size_t i = 0; i < first.size(); ++i) {
    if (is_absent(first[i])) continue;
    if (is_numeric(first[i])) {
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

// R's write.table starts each row with a name of its own, and leaves that column out of the header.
bool omits_row_names(Records table) {
  if (table.size() < 2 || !table[0].has_quotes || !holds_only_words(table[0])) return false;
  std::set<std::string_view> names;
  return std::ranges::all_of(table.subspan(1), [&](const CsvRecord& row) {
    return row.has_quotes && row.cells.size() == table[0].cells.size() + 1 &&
           names.insert(row.cells[0]).second;
  });
}

constexpr size_t kMaxTitles = 50;

class LayoutFinder {
 public:
  LayoutFinder(const TextFile& file, const ReadOptions& options, const Names& expected)
      : path_(file.path()),
        options_(options),
        expected_(expected),
        sample_(CsvSample::read(file, options)) {
    layout_.delimiter = sample_.delimiter;
    std::erase_if(sample_.records, [&](const CsvRecord& record) {
      return record.is_blank() && !options.keeps_empty_rows;
    });
  }

  CsvLayout find() {
    if (options_.header != false && omits_row_names(sample_.records)) {
      Names& names = sample_.records.front().cells;
      names.insert(names.begin(), "");
    }
    choose_width();
    adopt_commented_header();
    const size_t titles = options_.skip_lines ? 0 : count_titles();
    const Records table = Records(sample_.records).subspan(titles);
    const CsvRecord& first = table.front();
    if (!first.error.empty()) refuse("{}, line {}: {}.", path_, first.start.line, first.error);
    layout_.title_lines =
        std::ranges::count_if(Records(sample_.records).first(titles),
                              [](const CsvRecord& title) { return !title.is_blank(); });
    layout_.first_line = first.start.line;
    layout_.names.resize(first.cells.size());
    layout_.has_header = options_.header ? *options_.header : detect_header(table);
    layout_.has_odd_header = options_.header == true &&
                             std::ranges::none_of(first.cells, is_word) &&
                             looks_like_header(table) == false;
    if (layout_.has_header) layout_.names = header_names(first.cells);
    for (size_t i = 0; i < layout_.names.size(); ++i) {
      if (layout_.names[i].empty()) layout_.names[i] = positional_name(i);
    }
    layout_.rows_start = layout_.has_header ? first.end : first.start;
    const Records rows = table.subspan(layout_.has_header ? 1 : 0);
    layout_.number_format =
        options_.decimal ? NumberFormat{*options_.decimal} : detect_decimal(rows);
    admit_hashed_rows(rows, titles);
    return layout_;
  }

 private:
  // Takes the commonest number of cells as the width, and of equals the earliest. Then it drops the
  // comments, and the empty cells after a delimiter that ends every row.
  void choose_width() {
    std::vector<CsvRecord>& records = sample_.records;
    const bool is_all_hashed = std::ranges::all_of(records, &CsvRecord::starts_with_hash);
    std::map<size_t, size_t> votes;
    const auto has_vote = [&](const CsvRecord& record) {
      return is_all_hashed || !record.starts_with_hash;
    };
    for (const CsvRecord& record : records) {
      votes[record.cells.size()] += has_vote(record) && !record.is_blank() ? 1 : 0;
    }
    for (const CsvRecord& record : records) {
      if (width_ == 0 || votes[record.cells.size()] > votes[width_]) width_ = record.cells.size();
    }
    if (width_ == 0) {
      refuse("{} is empty{}.", path_, options_.skip_lines ? " below data.skip_lines" : "");
    }
    std::erase_if(
        records, [&](const CsvRecord& record) { return record.starts_with_hash && !fits(record); });
    drop_closing_cells();
  }

  void drop_closing_cells() {
    std::vector<CsvRecord>& records = sample_.records;
    const auto lacks_last = [&](const CsvRecord& record) {
      return !fits(record) || record.cells.back().empty();
    };
    layout_.ends_with_delimiter =
        width_ > 1 && records.size() > 1 && std::ranges::all_of(records, lacks_last);
    if (layout_.ends_with_delimiter) --width_;
    for (CsvRecord& record : records) {
      const bool may_close =
          layout_.ends_with_delimiter || (&record == records.data() && holds_only_words(record));
      if (may_close && record.cells.size() == width_ + 1 && record.cells.back().empty()) {
        record.cells.pop_back();
      }
    }
  }

  // numpy.savetxt writes the names as the last of its opening comments.
  void adopt_commented_header() {
    const std::optional<CsvRecord>& comment = sample_.opening_comment;
    if (options_.header == false || !comment || !fits(*comment)) return;
    const Records records = sample_.records;
    if (holds_expected(records[0], expected_)) return;
    // Any comment has some number of blanks, but few have just the right number of commas.
    const bool is_likely = options_.header == true || (layout_.delimiter != ' ' && width_ > 1);
    const bool is_needed = holds_only_words(*comment) && !holds_only_words(records[0]) &&
                           looks_like_header(records) == false;
    if (!holds_expected(*comment, expected_) && !(is_likely && is_needed)) return;
    sample_.records.insert(sample_.records.begin(), *comment);
  }

  // A text may start with "# ". A number may not, so there it marks a row that is commented out.
  void admit_hashed_rows(Records rows, size_t titles) {
    if (options_.skips_hashed_rows || layout_.delimiter == ' ') return;
    std::vector<bool> holds_numbers;
    for (const ColumnEvidence& column : evidence_of(Names(width_), rows)) {
      holds_numbers.push_back(column.numbers > column.words);
    }
    if (layout_.ends_with_delimiter) holds_numbers.push_back(true);
    if (holds_numbers.front()) return;
    layout_.is_hashed_row = [holds_numbers, missing = options_.missing](const auto& cells) {
      bool is_row = cells.size() == holds_numbers.size();
      for (size_t i = 0; is_row && i < cells.size(); ++i) {
        is_row = !holds_numbers[i] || !is_word(cells[i]) || contains(missing, cells[i]);
      }
      return is_row;
    };
    const std::optional<CsvRecord>& above = sample_.opening_comment;
    if (!layout_.has_header && titles == 0 && above && fits(*above) && !holds_only_words(*above)) {
      layout_.rows_start = sample_.start;
    }
  }

  // Counts the records above the table, which can be neither its header nor a row of it.
  size_t count_titles() const {
    const Records records = sample_.records;
    const size_t max_titles = std::min(kMaxTitles, records.size() - 1);
    size_t first = 0;
    while (first < max_titles && !holds_expected(records[first], expected_) &&
           may_be_title(records.subspan(first))) {
      ++first;
    }
    if (first == 0 || !fits(records[first])) return 0;
    const Records table = records.subspan(first);
    const bool has_header =
        options_.header.value_or(holds_expected(table[0], expected_) ||
                                 (holds_only_words(table[0]) && looks_like_header(table) == true));
    const auto is_plain_title = [&](const CsvRecord& record) {
      return is_title_without_header(record, table);
    };
    return has_header || std::ranges::all_of(records.first(first), is_plain_title) ? first : 0;
  }

  bool may_be_title(Records from) const {
    const CsvRecord& record = from.front();
    const size_t filled = record.cells.size() - std::ranges::count(record.cells, std::string());
    if (!record.error.empty()) return record.end.line <= record.start.line + 1;
    if (!fits(record) || filled == 0) return true;
    if (!is_word(record.cells[0])) return false;
    // A spreadsheet pads its title with delimiters, and blanks may split one into as many words.
    if (width_ > 1 && 2 * filled <= width_ && record.cells.back().empty()) return true;
    return holds_only_words(record) && holds_expected(from[1], expected_);
  }

  bool is_title_without_header(const CsvRecord& record, Records table) const {
    if (record.is_blank()) return !fits(record);
    const std::vector<ColumnEvidence> columns = evidence_of(Names(width_), table);
    bool is_no_row = false;
    for (size_t i = 0; i < std::min(width_, record.cells.size()); ++i) {
      is_no_row |= is_word(record.cells[i]) && columns[i].numbers > columns[i].words;
    }
    const bool is_alone =
        std::ranges::all_of(std::span(record.cells).subspan(1), &std::string::empty);
    const bool is_prose = is_alone && record.cells[0].find(' ') != std::string::npos;
    if (is_prose) return is_no_row || !fits(record);
    if (fits(record) || record.cells.size() + 1 == width_) return false;
    return is_alone ? is_word(record.cells[0]) : is_no_row && !holds_only_words(record);
  }

  bool fits(const CsvRecord& record) const { return record.cells.size() == width_; }

  bool detect_header(Records table) const {
    // Where the widths differ, the rows are refused either way.
    if (holds_expected(table[0], expected_) || !fits(table[0])) return true;
    if (const std::optional<bool> is_header = looks_like_header(table)) return *is_header;
    refuse(
        "{}, line {}: this could be a header or a row of data. Set data.header to true or false.",
        path_, table[0].start.line);
  }

  // Between commas, a quoted 1,2 is as likely to be a list.
  NumberFormat detect_decimal(Records rows) const {
    DecimalMarks marks;
    for (const CsvRecord& row : rows) {
      for (const std::string& cell : row.cells) marks.observe(cell);
    }
    const bool has_commas = layout_.delimiter == ',';
    if (!marks.is_certain()) {
      if (options_.expects_decimal_comma && (!has_commas || width_ == 1)) return {','};
      refuse_grouping_points(rows);
    }
    return has_commas ? NumberFormat() : NumberFormat{marks.decimal_mark(), marks.is_certain()};
  }

  // Where semicolons or euros are usual, a column of 950 and 1.500 holds whole numbers.
  void refuse_grouping_points(Records rows) const {
    std::vector<bool> has_small_whole(width_);
    std::vector<const CsvRecord*> first_grouped(width_);
    for (const CsvRecord& row : rows) {
      for (size_t i = 0; i < width_ && fits(row); ++i) {
        const std::optional<Quantity> amount = parse_quantity(row.cells[i], '.');
        if (!amount || (layout_.delimiter != ';' && amount->unit != "€")) continue;
        if (row.cells[i].find('.') == std::string::npos) {
          has_small_whole[i] = has_small_whole[i] || std::abs(amount->value) < 1000;
        } else if (first_grouped[i] == nullptr && parse_quantity(row.cells[i], ',')) {
          first_grouped[i] = &row;
        }
      }
    }
    for (size_t i = 0; i < width_; ++i) {
      if (!has_small_whole[i] || first_grouped[i] == nullptr) continue;
      refuse(
          "{}, line {}: the point in {} could group thousands. If so, set data.decimal to \",\"; "
          "if not, to \".\".",
          path_, first_grouped[i]->start.line, quote(first_grouped[i]->cells[i]));
    }
  }

  const std::string& path_;
  const ReadOptions& options_;
  const Names& expected_;
  CsvSample sample_;
  CsvLayout layout_;
  size_t width_ = 0;
};

}  // namespace

CsvLayout CsvLayout::read(const TextFile& file, const ReadOptions& options, const Names& expected) {
  return LayoutFinder(file, options, expected).find();
}

void CsvLayout::refuse_width(const std::string& path, size_t line, size_t cells) const {
  const size_t width = names.size() + (ends_with_delimiter ? 1 : 0);
  if (ends_with_delimiter && cells == width) {
    refuse(
        "{}, line {}: the last cell is filled, but the first rows end with a delimiter. Give that "
        "column a name in a header.",
        path, line);
  }
  std::string advice;
  if (line == first_line + 1) {
    advice = fmt::format("If line {} is a title, set data.skip_lines. ", first_line);
    if (cells == width + 1) {
      advice += fmt::format(
          "If the first cell is a row's name, as R writes it, give that column a name in line {}. ",
          first_line);
    }
  }
  if (delimiter == ',' && cells > width) {
    advice += "If commas are decimal marks, set data.decimal. ";
  }
  refuse(
      "{}, line {}: {}, but line {} has {}. {}Cells are taken to be separated by {}; if they are "
      "not, set data.delimiter. Start a line with \"# \" to leave it out.",
      path, line, counted(cells, "cell"), first_line, width, advice,
      delimiter == '\t' ? "tabs" : quote({&delimiter, 1}));
}

}  // namespace lockstep::io
