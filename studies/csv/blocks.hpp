// Cuts a CSV file into blocks of whole records, which threads can parse apart.
#pragma once

#include <vector>

#include "studies/text_file.hpp"

namespace lockstep {

struct CsvLayout {
  char delimiter = ',';
  size_t width = 0;  // in cells
  // Where scanning starts.
  size_t offset = 0;
  size_t line = 1;
};

// Blank lines and comments are in the block of the record that follows them.
struct CsvBlock {
  std::string text;
  size_t first_line;
  bool is_first;
};

class CsvBlocks {
 public:
  CsvBlocks(const TextFile& file, const CsvLayout& layout, size_t block_bytes)
      : file_(file), rest_(layout), block_bytes_(block_bytes) {}

  // Up to `count` more, and none at the end.
  std::vector<CsvBlock> take(size_t count);

 private:
  std::string next_text() const;
  size_t last_record_end(std::string_view text, size_t from) const;

  const TextFile& file_;
  CsvLayout rest_;
  size_t block_bytes_;
  bool is_first_ = true;
};

}  // namespace lockstep
