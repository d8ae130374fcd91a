#include "studies/csv/blocks.hpp"

#include <utility>

#include "studies/csv/scanner.hpp"

namespace lockstep {
namespace {

// The start of a line near the end, if no quote could make that the middle of a cell. Otherwise 0.
size_t late_line_start(std::string_view text) {
  if (text.find('"') != std::string_view::npos) return 0;
  return text.find_last_of("\r\n", text.size() - text.size() / 64) + 1;
}

}  // namespace

std::vector<CsvBlock> CsvBlocks::take(size_t count) {
  std::vector<CsvBlock> blocks;
  while (blocks.size() < count && rest_.offset < file_.size()) {
    blocks.push_back({next_text(), rest_.line, std::exchange(is_first_, false)});
    rest_.offset += blocks.back().text.size();
    rest_.line += count_line_ends(blocks.back().text);
  }
  return blocks;
}

std::string CsvBlocks::next_text() const {
  for (size_t bytes = block_bytes_;; bytes *= 2) {
    std::string text = file_.read(rest_.offset, bytes);
    if (rest_.offset + text.size() == file_.size()) return text;
    size_t end = last_record_end(text, late_line_start(text));
    if (end == 0) end = last_record_end(text, 0);
    if (end == 0) continue;
    text.resize(end);
    return text;
  }
}

// 0 if there is none. A record that reaches the end of the text may go on beyond it.
size_t CsvBlocks::last_record_end(std::string_view text, size_t from) const {
  size_t end = 0;
  CsvScanner scanner(text.substr(from), rest_.delimiter);
  while (scanner.next() && from + scanner.end() < text.size()) {
    if (!scanner.is_hashed() || scanner.cells().size() == rest_.width) end = from + scanner.end();
  }
  return end;
}

}  // namespace lockstep
