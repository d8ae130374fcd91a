// This file reads Weka's attribute-relation files (ARFF), dense or sparse.
#include <set>

#include "io/formats/text_formats.hpp"
#include "io/text_blocks.hpp"

namespace lockstep::io {
namespace {

constexpr const char* kInstanceWeight = "instance_weight";

// Splits one line into words. Blanks and commas both separate them, and % starts a comment.
class ArffWords {
 public:
  struct Word {
    std::string_view text;
    bool is_missing;
  };

  // The block holds the words that had escapes.
  ArffWords(std::string_view line, const std::string& path, size_t number, Block& storage)
      : rest_(line), path_(path), number_(number), storage_(storage) {}

  [[noreturn]] void fail(const std::string& cause) const {
    refuse("{}, line {}: {}.", path_, number_, cause);
  }

  std::string_view rest() {
    while (rest_.starts_with(' ') || rest_.starts_with('\t')) rest_.remove_prefix(1);
    if (rest_.starts_with('%')) rest_ = {};
    return rest_;
  }

  bool accept(char mark) {
    if (!rest().starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Consumes a word and the comma after it. If a comma comes first, the word is missing.
  Word next() {
    if (rest().empty()) fail("the line ends too soon");
    const bool is_quoted = rest_[0] == '\'' || rest_[0] == '"';
    const std::string_view text = is_quoted ? quoted() : plain();
    if (text.size() > kMaxCellBytes) {
      fail(fmt::format("a cell is longer than {} MiB, which is the limit", kMaxCellBytes >> 20));
    }
    if (!accept(',') && text.empty() && !is_quoted) {
      fail(fmt::format("{} is out of place", quote(rest_)));
    }
    return {text, !is_quoted && (text.empty() || text == "?")};
  }

 private:
  std::string_view plain() {
    const auto ends = [](char c) {
      return c == ',' || c == ' ' || c == '\t' || c == '%' || c == '{' || c == '}';
    };
    const std::string_view word =
        rest_.substr(0, std::ranges::find_if(rest_, ends) - rest_.begin());
    rest_.remove_prefix(word.size());
    return word;
  }

  std::string_view quoted() {
    std::string word;
    for (size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == rest_[0]) {
        const std::string_view written = rest_.substr(1, at - 1);
        rest_.remove_prefix(at + 1);
        return word == written ? written : storage_.hold(std::move(word));
      }
      if (rest_[at] != '\\' || at + 1 == rest_.size()) {
        word += rest_[at];
        continue;
      }
      const size_t control = std::string_view("ntr").find(rest_[++at]);
      word += control == std::string_view::npos ? rest_[at] : "\n\t\r"[control];
    }
    fail("a quote is opened and never closed");
  }

  std::string_view rest_;
  const std::string& path_;
  size_t number_;
  Block& storage_;
};

struct ArffAttribute {
  std::set<std::string, std::less<>> values;  // Only a nominal attribute has them.
  std::string omitted;                        // A sparse row leaves this value out.
};

class ArffFile final : public TableFile {
 public:
  ArffFile(TextFile text, const ReadOptions& options)
      : TableFile(text.path()), text_(std::move(text)) {
    const TextPosition start = read_header();
    if (attributes_.empty()) refuse("{} declares no @attribute.", path());
    const auto called_class = [](const std::string& name) { return lower(name) == "class"; };
    const auto target = std::ranges::find_if(names(), called_class);
    hints_.targets = {target == names().end() ? names().back() : *target};
    blocks_ = TextBlocks(text_, start, text_.size(), options.block_bytes);
    // A few bytes of a sparse file stand for a whole row.
    if (const size_t bytes = 4 * kCellsPerBlock / attributes_.size();
        inspect_braces() && bytes < options.block_bytes) {
      blocks_ = TextBlocks(text_, start, text_.size(), bytes);
    }
  }

  size_t max_rows() const override { return blocks_.max_lines(); }
  size_t block_count() const override { return blocks_.count(); }

  Block read(size_t index, std::span<const size_t> positions) const override {
    Block block(positions.size());
    std::string_view text = block.hold(blocks_.text(text_, index));
    std::vector<std::string_view> cells(attributes_.size() + 1);
    for (size_t line = blocks_.first_line(index); !text.empty(); ++line) {
      ArffWords words(take_line(text), path(), line, block);
      if (words.rest().empty()) continue;
      words.accept('{') ? read_sparse(words, cells) : read_dense(words, cells);
      cells.back() = words.accept('{') ? read_weight(words) : "1";
      if (!words.rest().empty()) {
        words.fail(
            fmt::format("{} follows the {} that the header declares. Put a value with blanks "
                        "or commas in quotes",
                        quote(words.rest()), counted(attributes_.size(), "value")));
      }
      for (size_t i = 0; i < positions.size(); ++i) {
        block.columns[i].texts.push_back(cells[positions[i]]);
      }
      block.row_ids.push_back(line);
    }
    return block;
  }

 private:
  TextPosition read_header() {
    const std::string head = text_.read(0, kMaxRowBytes);
    std::string_view text = head;
    for (size_t line = 1; !text.empty(); ++line) {
      Block storage;
      ArffWords words(take_line(text), path(), line, storage);
      if (words.rest().empty()) continue;
      const std::string keyword = lower(words.next().text);
      if (keyword == "@data") return {head.size() - text.size(), line + 1};
      if (keyword == "@attribute") {
        read_attribute(words);
      } else if (keyword != "@relation") {
        words.fail(fmt::format("expected @attribute or @data, but found {}", quote(keyword)));
      }
    }
    refuse("{} has no @data line after its attributes.", path());
  }

  void read_attribute(ArffWords& words) {
    FileColumn column{std::string(words.next().text), FileColumn::Kind::kCategories};
    ArffAttribute& attribute = attributes_.emplace_back();
    if (words.accept('{')) {
      while (!words.accept('}')) {
        const std::string_view value = words.next().text;
        if (attribute.values.empty()) attribute.omitted = value;
        attribute.values.emplace(value);
      }
    } else if (const std::string type = lower(words.next().text); type == "string") {
      column.kind = FileColumn::Kind::kText;
    } else {
      if (!contains({"numeric", "real", "integer", "date"}, type)) {
        words.fail(fmt::format(
            "the type {} is not numeric, real, integer, string, date or a list in braces",
            quote(type)));
      }
      column.kind = FileColumn::Kind::kCells;
      attribute.omitted = type == "date" ? "1970-01-01" : "0";
      if (type == "date" && !words.rest().empty() && !words.rest().starts_with('%')) {
        const std::string format(words.next().text);
        column.type = "dates written " + quote(format) + " rather than as in ISO 8601";
        if (!format.starts_with("yyyy-MM-dd")) column.kind = FileColumn::Kind::kUnreadable;
      }
    }
    add_column(std::move(column));
  }

  // Finds out whether rows have weights, and returns whether any is sparse.
  bool inspect_braces() {
    bool is_sparse = false;
    for (size_t index = 0; index < blocks_.count() && !(is_sparse && hints_.weight); ++index) {
      const std::string block = blocks_.text(text_, index);
      if (block.find('{') == std::string::npos) continue;
      for (std::string_view text = block; !text.empty();) {
        const std::string_view line = trim(take_line(text));
        is_sparse |= line.starts_with('{');
        if (line.find('{', 1) != std::string_view::npos && ends_with_weight(line)) {
          hints_.weight = kInstanceWeight;
        }
      }
    }
    if (hints_.weight) add_column({.name = kInstanceWeight, .is_index = true});
    return is_sparse;
  }

  // An error in the line is left for read() to report.
  bool ends_with_weight(std::string_view line) const {
    Block storage;
    ArffWords words(line, path(), 0, storage);
    words.accept('{');
    try {
      while (!words.rest().empty() && !words.rest().starts_with('{')) {
        words.accept('}') ? static_cast<void>(words.accept(',')) : static_cast<void>(words.next());
      }
    } catch (const InputError&) {
      return false;
    }
    return words.accept('{');
  }

  std::string_view read_value(ArffWords& words, size_t position) const {
    const ArffWords::Word word = words.next();
    if (word.is_missing) return {};
    const auto& values = attributes_[position].values;
    if (!values.empty() && !values.contains(word.text)) {
      words.fail(fmt::format("{} is not among the values that the header declares for {}: {}",
                             quote(word.text), quote(names()[position]),
                             join({values.begin(), values.end()})));
    }
    return word.text;
  }

  void read_dense(ArffWords& words, std::span<std::string_view> cells) const {
    for (size_t i = 0; i < attributes_.size(); ++i) {
      if (words.rest().empty()) {
        words.fail(
            fmt::format("{}, but the header declares {}", counted(i, "value"), attributes_.size()));
      }
      cells[i] = read_value(words, i);
    }
  }

  void read_sparse(ArffWords& words, std::span<std::string_view> cells) const {
    for (size_t i = 0; i < attributes_.size(); ++i) cells[i] = attributes_[i].omitted;
    for (int64_t last = -1; !words.accept('}');) {
      const std::string_view word = words.next().text;
      const int64_t position = parse_integer(word).value_or(-1);
      if (position <= last || position >= std::ssize(attributes_)) {
        words.fail(
            fmt::format("a sparse row numbers its attributes upwards from 0 to {}, and has {}",
                        attributes_.size() - 1, quote(word)));
      }
      cells[position] = read_value(words, position);
      last = position;
    }
    words.accept(',');
  }

  static std::string_view read_weight(ArffWords& words) {
    const std::string_view weight = words.next().text;
    if (!words.accept('}')) words.fail("a row's weight is one number in braces");
    return weight;
  }

  TextFile text_;
  std::vector<ArffAttribute> attributes_;
  TextBlocks blocks_;
};

}  // namespace

bool starts_as_arff(const TextFile& file) {
  const std::string head = file.read(0, kMaxCellBytes);
  for (std::string_view text = head; !text.empty();) {
    const std::string_view line = trim(take_line(text));
    if (line.empty() || line.starts_with('%')) continue;
    const std::string keyword = lower(line.substr(0, line.find_first_of(" \t")));
    return keyword == "@relation" || keyword == "@attribute";
  }
  return false;
}

std::unique_ptr<TableFile> open_arff(TextFile file, const ReadOptions& options) {
  return std::make_unique<ArffFile>(std::move(file), options);
}

}  // namespace lockstep::io
