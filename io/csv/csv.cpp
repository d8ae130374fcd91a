// This file reads delimited text, which has a row in each line.
#include "io/csv/layout.hpp"
#include "io/csv/scanner.hpp"
#include "io/formats/text_formats.hpp"

namespace lockstep::io {
namespace {

// Leaves out the blank lines at the file's end, and the mark with which DOS closes a file.
size_t end_of_content(const TextFile& file) {
  constexpr size_t kPiece = 4096;
  for (size_t end = file.size(); end > 0;) {
    const size_t start = end - std::min(end, kPiece);
    const size_t last = file.read(start, end - start).find_last_not_of(" \r\n\x1a");
    if (last != std::string::npos) return start + last + 1;
    end = start;
  }
  return 0;
}

class CsvFile final : public TableFile {
 public:
  CsvFile(TextFile text, const ReadOptions& options, const Names& expected)
      : TableFile(text.path()),
        text_(std::move(text)),
        layout_(CsvLayout::read(text_, options, expected)),
        keeps_empty_rows_(options.keeps_empty_rows) {
    add_columns(layout_.names);
    number_format_ = layout_.number_format;
    is_positional_ = !layout_.has_header;
    if (layout_.title_lines > 0) {
      warnings_.push_back(fmt::format(
          "{}: left out {} above the table. To confirm that, set data.skip_lines to {}.", path(),
          counted(layout_.title_lines, "title line"), layout_.first_line - 1));
    }
    if (layout_.has_odd_header) {
      warnings_.push_back(fmt::format(
          "{}: line {} holds only numbers, and is the header because data.header says so.", path(),
          layout_.first_line));
    }
    // Each column costs some work in each block, so a wide table gets longer blocks.
    const size_t block_bytes = options.block_bytes * std::min<size_t>(1 + names().size() / 256, 16);
    blocks_ = TextBlocks(text_, layout_.rows_start, end_of_content(text_), block_bytes,
                         [&](std::string_view records, size_t offset) {
                           CsvScanner scanner(records, layout_.delimiter, 1, layout_.is_hashed_row);
                           while (scanner.end() < offset && scanner.next()) continue;
                           return scanner.end();
                         });
  }

  std::string explain_absence(const std::string& name) const override {
    if (layout_.has_header) return TableFile::explain_absence(name);
    return fmt::format(
        "{} has no column {}. It is read as having no header, so its columns are {} to {}. If it "
        "has one, set data.header to true.",
        path(), quote(name), names().front(), names().back());
  }

  size_t max_rows() const override {
    return std::min(blocks_.max_lines(), blocks_.bytes() / names().size() + 1);
  }
  size_t block_count() const override { return blocks_.count(); }

  Block read(size_t index, std::span<const size_t> positions) const override {
    Block block(positions.size());
    const std::string_view text = block.hold(blocks_.text(text_, index));
    const size_t lines = blocks_.first_line(index + 1) - blocks_.first_line(index);
    const size_t capacity = std::min(lines, text.size() / names().size()) + 1;
    for (Cells& cells : block.columns) cells.texts.reserve(capacity);
    CsvScanner scanner(text, layout_.delimiter, blocks_.first_line(index), layout_.is_hashed_row);
    for (bool found = true; found;) {
      found = scanner.next();
      block.comments += scanner.comments_before();
      if (keeps_empty_rows_ && names().size() == 1) add_blank_lines(scanner, block);
      if (!found || !is_row(scanner, block)) continue;
      block.hashed_rows += text.substr(scanner.start()).starts_with("# ") ? 1 : 0;
      add_row(scanner, positions, block);
    }
    return block;
  }

 private:
  static void add_row(const CsvScanner& scanner, std::span<const size_t> positions, Block& block) {
    block.row_ids.push_back(scanner.line());
    const std::string_view* const cells = scanner.cells().data();
    const bool has_copies = scanner.has_copies();
    for (size_t i = 0; i < positions.size(); ++i) {
      const std::string_view cell = cells[positions[i]];
      block.columns[i].texts.push_back(has_copies ? block.hold(std::string(cell)) : cell);
    }
    for (size_t i = 0; i < positions.size() && scanner.has_quoted_cells(); ++i) {
      if (scanner.is_quoted(positions[i])) block.columns[i].mark_last_quoted();
    }
  }

  // In a single column, a blank line is an empty cell.
  static void add_blank_lines(const CsvScanner& scanner, Block& block) {
    for (const size_t line : scanner.blank_lines()) {
      block.row_ids.push_back(line);
      for (Cells& cells : block.columns) cells.texts.emplace_back();
    }
  }

  bool is_row(const CsvScanner& scanner, Block& block) const {
    if (!scanner.error().empty()) {
      refuse("{}, line {}: {}.", path(), scanner.line(), scanner.error());
    }
    const std::vector<std::string_view>& cells = scanner.cells();
    const size_t width = names().size();
    const bool fits = layout_.ends_with_delimiter
                          ? cells.size() == width + 1 && cells.back().empty()
                          : cells.size() == width;
    if (std::ranges::all_of(cells, &std::string_view::empty)) return keeps_empty_rows_ && fits;
    if (!fits) {
      if (!scanner.starts_with_hash()) layout_.refuse_width(path(), scanner.line(), cells.size());
      ++block.comments;
      return false;
    }
    if (layout_.has_header && width > 1 &&
        std::ranges::equal(std::span(cells).first(width), names())) {
      refuse(
          "{}, line {}: this repeats the header. Remove it, or list the files that were joined "
          "under data.path.",
          path(), scanner.line());
    }
    return true;
  }

  TextFile text_;
  CsvLayout layout_;
  bool keeps_empty_rows_;
  TextBlocks blocks_;
};

}  // namespace

std::unique_ptr<TableFile> open_csv(TextFile file, const ReadOptions& options,
                                    const Names& expected) {
  return std::make_unique<CsvFile>(std::move(file), options, expected);
}

}  // namespace lockstep::io
