// This file reads FANN and PROBEN1 files, which list each event's inputs and then its outputs.
#include <array>

#include "io/columns/cell.hpp"
#include "io/formats/text_formats.hpp"
#include "io/text_blocks.hpp"

namespace lockstep::io {
namespace {

size_t count_words(std::string_view line) {
  size_t count = 0;
  for_each_word(line, [&](std::string_view) { ++count; });
  return count;
}

// Also removes the blank lines before it, and adds all of them to `lines`.
std::string_view take_filled_line(std::string_view& text, size_t& lines) {
  std::string_view line;
  for (; line.empty() && !text.empty(); ++lines) line = trim(take_line(text));
  return line;
}

struct ListHeader {
  size_t rows, inputs, outputs;
  TextPosition end;
  std::optional<bool> is_classification;
  std::optional<FileHints::Split> split;
};

struct OneHotCheck {
  bool holds = true;
  size_t ones = 0;

  void observe(std::string_view word) {
    if (!holds) return;
    const double output = number_or_nan(word, word.find(',') == std::string_view::npos ? '.' : ',');
    ones += output == 1 ? 1 : 0;
    holds = output == 0 || std::abs(output) == 1;
  }
};

// An event may take several lines, and ends with one.
class NumberListFile final : public TableFile {
 public:
  NumberListFile(TextFile text, const ListHeader& header, const ReadOptions& options)
      : TableFile(text.path()), text_(std::move(text)), header_(header) {
    if (header.inputs == 0 || header.outputs == 0) {
      refuse("{}: its header must give at least one input and one output.", path());
    }
    check_column_count(header.inputs + header.outputs, path());
    hints_ = {.targets = numbered_names("output", header.outputs),
              .is_classification = header.is_classification,
              .split = header.split};
    add_columns(numbered_names("input", header.inputs));
    add_columns(hints_.targets);
    const bool is_one_hot = cut_into_blocks(options);
    if (!hints_.is_classification && header.outputs > 1) hints_.is_classification = is_one_hot;
  }

  size_t max_rows() const override { return header_.rows; }
  size_t block_count() const override { return blocks_.count(); }

  Block read(size_t index, std::span<const size_t> positions) const override {
    Block block(positions.size());
    std::string_view text = block.hold(blocks_.text(text_, index));
    std::vector<std::string_view> cells;
    for (size_t line = blocks_.first_line(index); !text.empty(); ++line) {
      const bool starts_row = cells.empty();
      for_each_word(take_line(text), [&](std::string_view word) { cells.push_back(word); });
      if (starts_row && !cells.empty()) block.row_ids.push_back(line);
      if (cells.size() < names().size()) continue;
      for (size_t i = 0; i < positions.size(); ++i) {
        block.columns[i].texts.push_back(cells[positions[i]]);
      }
      cells.clear();
    }
    return block;
  }

 private:
  // Returns whether each row has one output at 1, and the others at 0 or -1.
  bool cut_into_blocks(const ReadOptions& options) {
    const TextBlocks lines(text_, header_.end, text_.size(), options.block_bytes);
    std::vector cuts{header_.end};
    TextPosition position = header_.end;
    DecimalMarks marks;
    OneHotCheck outputs;
    size_t rows = 0;
    size_t cells = 0;
    const auto inspect = [&](std::string_view word) {
      marks.observe(word);
      if (cells++ >= header_.inputs) outputs.observe(word);
    };
    for (size_t index = 0, first_line = 0; index < lines.count(); ++index) {
      const std::string block = lines.text(text_, index);
      for (std::string_view text = block; !text.empty();) {
        if (cells == 0) first_line = position.line;
        const size_t left = text.size();
        for_each_word(take_line(text), inspect);
        position = {position.offset + left - text.size(), position.line + 1};
        if (cells > names().size()) refuse_row(first_line, position.line - 1, cells);
        if (cells < names().size()) continue;
        outputs.holds &= outputs.ones == ++rows;
        cells = 0;
        if (position.offset - cuts.back().offset >= options.block_bytes) cuts.push_back(position);
      }
      if (cells > 0 && index + 1 == lines.count()) refuse_row(first_line, position.line - 1, cells);
    }
    if (rows != header_.rows) refuse_count(rows);
    cuts.push_back(position);
    blocks_ = TextBlocks(std::move(cuts));
    number_format_.decimal = options.decimal.value_or(marks.decimal_mark());
    return outputs.holds;
  }

  [[noreturn]] void refuse_row(size_t first, size_t last, size_t cells) const {
    refuse("{}, line {}: {}{}, but the header promises {} inputs and outputs.", path(), first,
           counted(cells, "cell"), last > first ? fmt::format(" up to line {}", last) : "",
           names().size());
  }

  [[noreturn]] void refuse_count(size_t rows) const {
    const std::optional<FileHints::Split>& split = header_.split;
    refuse("{} has {}, but its header promises {}.", path(), counted(rows, "row"),
           split ? fmt::format("{} + {} + {}", split->training, split->validation, split->test)
                 : with_commas(header_.rows));
  }

  TextFile text_;
  ListHeader header_;
  TextBlocks blocks_;
};

std::optional<ListHeader> read_fann_header(std::string_view head) {
  std::string_view text = head;
  size_t line = 1;
  std::vector<int64_t> counts;
  for_each_word(take_filled_line(text, line), [&](std::string_view word) {
    const bool is_plain = word.find_first_not_of("0123456789") == std::string_view::npos;
    counts.push_back(is_plain ? parse_integer(word).value_or(0) : 0);
  });
  if (counts.size() != 3 || std::ranges::min(counts) == 0) return std::nullopt;
  return ListHeader{static_cast<size_t>(counts[0]),
                    static_cast<size_t>(counts[1]),
                    static_cast<size_t>(counts[2]),
                    {head.size() - text.size(), line}};
}

}  // namespace

bool starts_as_proben(const TextFile& file) {
  const std::string head = file.read(0, kMaxCellBytes);
  std::string_view text = head;
  size_t lines = 0;
  const std::string_view line = take_filled_line(text, lines);
  return line.starts_with("bool_in") && trim(line.substr(7)).starts_with('=');
}

std::unique_ptr<TableFile> open_proben(TextFile file, const ReadOptions& options) {
  constexpr std::array<std::string_view, 7> kKeys{
      "bool_in",      "real_in", "bool_out", "real_out", "training_examples", "validation_examples",
      "test_examples"};
  const std::string head = file.read(0, kMaxCellBytes);
  std::string_view text = head;
  std::array<size_t, kKeys.size()> counts{};
  size_t lines = 0;
  for (size_t i = 0; i < kKeys.size(); ++i) {
    const std::string_view line = take_filled_line(text, lines);
    const size_t equals = line.find('=');
    const int64_t count = parse_integer(trim(line.substr(equals + 1))).value_or(-1);
    if (trim(line.substr(0, equals)) != kKeys[i] || count < 0 || count > INT32_MAX) {
      refuse("{}, line {}: a PROBEN1 file has {}=COUNT here, but this one has {}.", file.path(),
             lines, kKeys[i], quote(line));
    }
    counts[i] = count;
  }
  const ListHeader header{.rows = counts[4] + counts[5] + counts[6],
                          .inputs = counts[0] + counts[1],
                          .outputs = counts[2] + counts[3],
                          .end = {head.size() - text.size(), lines + 1},
                          .is_classification = counts[3] == 0,
                          .split = FileHints::Split{counts[4], counts[5], counts[6]}};
  return std::make_unique<NumberListFile>(std::move(file), header, options);
}

bool starts_as_fann(const TextFile& file) {
  const std::string head = file.read(0, kMaxCellBytes);
  const std::optional<ListHeader> header = read_fann_header(head);
  if (!header) return false;
  std::string_view text = std::string_view(head).substr(header->end.offset);
  size_t lines = 0;
  const size_t second = count_words(take_filled_line(text, lines));
  const size_t third = count_words(take_filled_line(text, lines));
  if (second == 0) return false;
  if (second != 3 || (third != 3 && third == header->outputs)) {
    return second == header->inputs || second == header->inputs + header->outputs;
  }
  // Every line is three wide.
  const size_t lines_of_row = header->inputs == 3 && header->outputs == 3 ? 2 : 1;
  if (3 * lines_of_row != header->inputs + header->outputs) return false;
  if (file.path().find(".train") != std::string::npos ||
      file.path().find(".test") != std::string::npos) {
    return true;
  }
  const TextBlocks blocks(file, header->end, file.size(), ReadOptions().block_bytes);
  size_t filled = 0;
  for (size_t index = 0; index < blocks.count(); ++index) {
    const std::string block = blocks.text(file, index);
    for (text = block; !take_filled_line(text, lines).empty();) ++filled;
  }
  if (filled != header->rows * lines_of_row) return false;
  refuse("{} could be a FANN file, or a table of three columns. Set data.format to fann or csv.",
         file.path());
}

std::unique_ptr<TableFile> open_fann(TextFile file, const ReadOptions& options) {
  const std::optional<ListHeader> header = read_fann_header(file.read(0, kMaxCellBytes));
  if (!header) {
    refuse("{}: a FANN file starts with a line of three counts, of events, inputs and outputs.",
           file.path());
  }
  return std::make_unique<NumberListFile>(std::move(file), *header, options);
}

}  // namespace lockstep::io
