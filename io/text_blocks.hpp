// This file cuts text into blocks of whole records, which threads can parse independently.
#pragma once

#include <functional>
#include <vector>

#include "base/text/text.hpp"
#include "io/text_file.hpp"

namespace lockstep::io {

// Marks the start of a line.
struct TextPosition {
  size_t offset = 0;
  size_t line = 1;
};

class TextBlocks {
 public:
  // Given text that starts with a record, returns the end of the first record that reaches the
  // offset, or more than the text's size if that record goes on beyond it.
  using RecordEnd = std::function<size_t(std::string_view text, size_t offset)>;

  TextBlocks() = default;
  // The last cut is the end of the last block.
  explicit TextBlocks(std::vector<TextPosition> cuts) : cuts_(std::move(cuts)) {}
  // Cuts the text from `start` to `end`. Each line is a record, except where there is a double
  // quote and `record_end` is given. Throws InputError for a record that is too long.
  TextBlocks(const TextFile& file, TextPosition start, size_t end, size_t block_bytes,
             const RecordEnd& record_end = {});

  size_t count() const { return cuts_.size() - 1; }
  size_t max_lines() const { return cuts_.back().line - cuts_.front().line + 1; }
  size_t bytes() const { return cuts_.back().offset - cuts_.front().offset; }
  size_t first_line(size_t block) const { return cuts_[block].line; }
  std::string text(const TextFile& file, size_t block) const {
    return file.read(cuts_[block].offset, cuts_[block + 1].offset - cuts_[block].offset);
  }

 private:
  std::vector<TextPosition> cuts_{TextPosition{}};
};

// Removes the first line from the text, and returns it without its end.
std::string_view take_line(std::string_view& text);

// Calls visit(word) for each of the line's words, which blanks separate.
template <class Visit>
void for_each_word(std::string_view line, Visit visit) {
  for (line = trim(line); !line.empty();) {
    const size_t size =
        std::ranges::find_if(line, [](char c) { return c == ' ' || c == '\t'; }) - line.begin();
    visit(line.substr(0, size));
    line = trim(line.substr(size));
  }
}

[[noreturn]] void refuse_long_row(const TextFile& file, size_t line);

}  // namespace lockstep::io
