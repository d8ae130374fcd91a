// Cuts a text file into blocks of whole records, which threads can parse apart.
#pragma once

#include <functional>
#include <vector>

#include "io/text_file.hpp"

namespace lockstep {

// The start of a line.
struct TextPlace {
  size_t offset = 0;
  size_t line = 1;
};

class TextBlocks {
 public:
  // Given text that starts with a record, returns the end of the first record that reaches the
  // offset, or more than the text's size if that record goes on beyond it.
  using RecordEnd = std::function<size_t(std::string_view text, size_t offset)>;

  TextBlocks() = default;
  // The last is the end.
  explicit TextBlocks(std::vector<TextPlace> cuts) : cuts_(std::move(cuts)) {}
  // Up to `end`. Lines are records, but where there is a double quote and `record_end` is given.
  // Throws InputError for one that is too long.
  TextBlocks(const TextFile& file, TextPlace start, size_t end, size_t block_bytes,
             const RecordEnd& record_end = {});

  size_t count() const { return cuts_.size() - 1; }
  size_t most_lines() const { return cuts_.back().line - cuts_.front().line + 1; }
  size_t bytes() const { return cuts_.back().offset - cuts_.front().offset; }
  size_t first_line(size_t block) const { return cuts_[block].line; }
  std::string text(const TextFile& file, size_t block) const {
    return file.read(cuts_[block].offset, cuts_[block + 1].offset - cuts_[block].offset);
  }

 private:
  std::vector<TextPlace> cuts_{TextPlace{}};
};

// Removes the first line from the text, and returns it without its end.
std::string_view take_line(std::string_view& text);

[[noreturn]] void refuse_long_row(const TextFile& file, size_t line);

}  // namespace lockstep
