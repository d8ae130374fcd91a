#pragma once

#include "studies/file_bytes.hpp"

namespace lockstep {

// A file as UTF-8, without a byte-order mark, to be read in pieces. It may be stored as UTF-8, as
// UTF-16 with a byte-order mark, or as Windows-1252, and packed by gzip.
class TextFile {
 public:
  // Throws InputError if it cannot be read or is not text.
  explicit TextFile(const std::filesystem::path& path);

  size_t size() const { return bytes_.size() - start_; }
  // It has no more lines than this.
  size_t most_lines() const { return line_ends_ + 1; }
  // Fewer bytes at the end.
  std::string read(size_t offset, size_t count) const {
    return bytes_.read(start_ + offset, count);
  }

 private:
  bool adopt(const std::filesystem::path& path, std::string_view encoding);

  FileBytes bytes_;
  size_t start_ = 0;
  size_t line_ends_ = 0;
};

// All of it.
std::string read_text_file(const std::filesystem::path& path);

// LF, CRLF and CR count once each.
size_t count_line_ends(std::string_view text);

}  // namespace lockstep
