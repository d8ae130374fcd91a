#include "studies/csv/csv_file.hpp"

#include <map>

#include "base/error.hpp"
#include "studies/csv/cell.hpp"
#include "studies/csv/date.hpp"

namespace lockstep {
namespace {

constexpr size_t kSampledRecords = 200;
constexpr std::string_view kDelimiters = "\t;,| ";

// The delimiter that splits most records into the same number of cells. Of equals the comma comes
// late, as it may be a decimal mark, and blanks last.
char detect_delimiter(std::string_view text) {
  char best = ',';
  size_t most = 0;
  for (const char delimiter : kDelimiters) {
    CsvScanner scanner(text, delimiter);
    std::map<size_t, size_t> records_of_width;
    size_t records = 0;
    size_t agreeing = 0;
    for (; records < kSampledRecords && scanner.next(); ++records) {
      if (scanner.cells().size() == 1) continue;
      agreeing = std::max(agreeing, ++records_of_width[scanner.cells().size()]);
    }
    const bool counts = delimiter != ' ' || (most <= records / 2 && agreeing > records / 2);
    if (counts && agreeing > most) {
      most = agreeing;
      best = delimiter;
    }
  }
  return best;
}

// Whether the text has whole records enough for a header and the sample beneath it.
bool holds_sample(std::string_view text, char delimiter) {
  CsvScanner scanner(text, delimiter);
  size_t width = 0;
  size_t records = 0;
  while (records <= kSampledRecords && scanner.next() && scanner.end() < text.size()) {
    if (!scanner.is_hashed()) width = scanner.cells().size();
    if (scanner.cells().size() == width) ++records;
  }
  return records > kSampledRecords;
}

// The start of a file, from which its dialect and header are told.
struct Head {
  std::string text;
  char delimiter;
};

Head read_head(const TextFile& file, const CsvOptions& options) {
  for (size_t bytes = options.block_bytes;; bytes *= 2) {
    Head head{file.read(0, bytes)};
    head.delimiter = options.delimiter ? *options.delimiter : detect_delimiter(head.text);
    if (head.text.size() == file.size() || holds_sample(head.text, head.delimiter)) return head;
  }
}

Names header_names(const std::vector<std::string_view>& cells) {
  Names names(cells.begin(), cells.end());
  if (names[0].starts_with('#')) names[0] = trim(cells[0].substr(1));
  return names;
}

bool holds_all(const Names& cells, const Names& expected) {
  return !expected.empty() && std::ranges::all_of(expected, [&](const std::string& name) {
    return contains(cells, name);
  });
}

// What the cells beneath say of one cell of the first record.
struct ColumnEvidence {
  size_t numbers = 0;
  size_t words = 0;
  bool first_recurs = false;
};

// None if it could be either.
std::optional<bool> is_header(const Names& first, const std::vector<ColumnEvidence>& columns) {
  size_t names = 0;  // words on top of numbers
  size_t numbers = 0;
  size_t recurring = 0;               // words that come again beneath
  bool counts_up = first.size() > 2;  // 0, 1, 2, ... is how pandas names columns
  for (size_t i = 0; i < first.size(); ++i) {
    counts_up &= first[i] == std::to_string(i);
    if (is_spelt_missing(first[i])) continue;
    if (looks_like_number(first[i]) || parse_date(first[i])) {
      ++numbers;
    } else if (columns[i].numbers > columns[i].words) {
      ++names;
    } else if (columns[i].first_recurs) {
      ++recurring;
    }
  }
  if (numbers == 0 && (names > 0 || recurring == 0)) return true;
  if (names == 0 && !counts_up) return false;
  if (names > numbers && recurring == 0) return true;
  if (names > 0 && (recurring > 0 || numbers > 2 * names)) return false;
  return std::nullopt;
}

}  // namespace

std::string positional_name(size_t position) { return fmt::format("column_{}", position); }

CsvFile::CsvFile(const std::filesystem::path& path, const CsvOptions& options,
                 const Names& expected)
    : path_(path.string()),
      text_(path),
      keeps_empty_rows_(options.keeps_empty_rows),
      block_bytes_(options.block_bytes) {
  const auto [head, delimiter] = read_head(text_, options);
  proben_ = ProbenHeader::read(head, path_);
  if (proben_) {
    adopt(*proben_);
    return;
  }
  layout_.delimiter = delimiter;
  CsvScanner scanner(head, layout_.delimiter);
  for (bool hashed = true; hashed && scanner.next(); hashed = scanner.is_hashed()) {
    layout_.width = scanner.cells().size();
    first_line_ = scanner.line();
  }
  if (layout_.width == 0) refuse("{} is empty.", path_);

  if (options.header != false) uncomment_header(head, expected);
  scanner =
      CsvScanner(std::string_view(head).substr(layout_.offset), layout_.delimiter, layout_.line);
  has_header_ = options.header ? *options.header : detect_header(scanner, expected);
  next_record(scanner);
  names_ = has_header_ ? header_names(scanner.cells()) : Names(layout_.width);
  for (size_t i = 0; i < layout_.width; ++i) {
    if (names_[i].empty()) names_[i] = positional_name(i);
  }
}

void CsvFile::adopt(const ProbenHeader& header) {
  names_ = header.inputs;
  names_.insert(names_.end(), header.outputs.begin(), header.outputs.end());
  layout_.delimiter = ' ';
  layout_.width = names_.size();
  layout_.offset = header.bytes;
  layout_.line += ProbenHeader::kLines;
}

size_t CsvFile::position_of(const std::string& name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) throw InputError(explain_absence(name));
  if (std::find(found + 1, names_.end(), name) != names_.end()) {
    refuse("{} has more than one column called {}. Rename them.", path_, quote(name));
  }
  return found - names_.begin();
}

std::string CsvFile::explain_absence(const std::string& name) const {
  const std::string absent = fmt::format("{} has no column {}.", path_, quote(name));
  if (has_header_ || proben_) return absent + " " + suggest(name, names_);
  return fmt::format(
      "{} It is read as having no header, so its columns are {} to {}. If line {} holds the names, "
      "set data.header to true.",
      absent, names_.front(), names_.back(), first_line_);
}

size_t CsvFile::for_each_row(const CsvBlock& block, const Visit& visit) const {
  CsvScanner scanner(block.text, layout_.delimiter, block.first_line);
  if (has_header_ && block.is_first) next_record(scanner);
  size_t comments = 0;
  for (bool started = has_header_ || !block.is_first; next_record(scanner); started = true) {
    if (started) comments += scanner.comments_before();
    if (has_header_ && layout_.width > 1 && std::ranges::equal(scanner.cells(), names_)) {
      refuse(
          "{}, line {}: this repeats the header. Remove it, or list the files that were joined "
          "under data.path.",
          path_, scanner.line());
    }
    // In a single column, a blank line is an empty cell.
    const size_t empty =
        started && keeps_empty_rows_ && layout_.width == 1 ? scanner.blanks_before() : 0;
    for (size_t back = empty; back > 0; --back) visit({""}, scanner.line() - back);
    if (keeps_empty_rows_ || !std::ranges::all_of(scanner.cells(), &std::string_view::empty)) {
      visit(scanner.cells(), scanner.line());
    }
  }
  return comments;
}

bool CsvFile::can_detect(char delimiter) {
  return kDelimiters.find(delimiter) != std::string_view::npos;
}

bool CsvFile::next_record(CsvScanner& scanner) const {
  for (bool found = scanner.next(); found; found = scanner.next_after_comment()) {
    const size_t width = scanner.cells().size();
    if (!scanner.fault().empty()) {
      refuse("{}, line {}: {}.", path_, scanner.line(), scanner.fault());
    }
    if (width == layout_.width) return true;
    if (scanner.is_hashed()) continue;
    if (proben_) {
      refuse("{}, line {}: {}, but the header promises {} inputs and outputs.", path_,
             scanner.line(), counted(width, "cell"), layout_.width);
    }
    if (width == layout_.width + 1 && scanner.line() == first_line_ + 1) {
      refuse(
          "{}, line {}: {} cells, but line {} has {}. If the first cell is a row's name, as R "
          "writes it, give that column a name in line {}.",
          path_, scanner.line(), width, first_line_, layout_.width, first_line_);
    }
    refuse(
        "{}, line {}: {}, but line {} has {}. Cells are taken to be separated by {}; if they are "
        "not, set data.delimiter. Start a line with \"# \" to leave it out.",
        path_, scanner.line(), counted(width, "cell"), first_line_, layout_.width,
        layout_.delimiter == '\t' ? "tabs" : quote({&layout_.delimiter, 1}));
  }
  return false;
}

// numpy.savetxt writes the names as the last of its opening comments.
void CsvFile::uncomment_header(std::string_view head, const Names& expected) {
  size_t last = std::string::npos;
  for (size_t start = 0; start < head.size() && head.compare(start, 2, "# ") == 0;
       start = head.find_first_not_of("\r\n", head.find_first_of("\r\n", start))) {
    last = start;
  }
  if (last == std::string::npos) return;
  CsvScanner scanner(head.substr(last + 2), layout_.delimiter);
  const auto next_is_header = [&] {
    return scanner.next() && scanner.cells().size() == layout_.width &&
           holds_all(header_names(scanner.cells()), expected);
  };
  if (!next_is_header() || next_is_header()) return;
  layout_.offset = last + 2;
  layout_.line += count_line_ends(head.substr(0, last));
}

bool CsvFile::detect_header(CsvScanner scanner, const Names& expected) const {
  next_record(scanner);
  const size_t line = scanner.line();
  const Names first = header_names(scanner.cells());
  if (holds_all(first, expected)) return true;

  std::vector<ColumnEvidence> columns(layout_.width);
  for (size_t records = 0; records < kSampledRecords && next_record(scanner); ++records) {
    for (size_t i = 0; i < layout_.width; ++i) {
      const std::string_view cell = scanner.cells()[i];
      if (is_spelt_missing(cell)) continue;
      ++(looks_like_number(cell) || parse_date(cell) ? columns[i].numbers : columns[i].words);
      columns[i].first_recurs |= cell == first[i];
    }
  }
  if (const std::optional<bool> verdict = is_header(first, columns)) return *verdict;
  refuse("{}, line {}: this could be a header or a row of data. Set data.header to true or false.",
         path_, line);
}

}  // namespace lockstep
