#pragma once

#include "io/file_bytes.hpp"

namespace lockstep {

// A file as UTF-8, without a byte-order mark, to be read in pieces. It may be stored as UTF-8,
// UTF-16, UTF-32, Windows-1252 or Latin-1.
class TextFile {
 public:
  // These throw InputError if it cannot be read or is not text. The second unpacks gzip.
  explicit TextFile(FileBytes bytes);
  explicit TextFile(const std::filesystem::path& path);

  const std::string& path() const { return bytes_.path(); }
  size_t size() const { return bytes_.size() - start_; }
  // Fewer bytes at the end.
  std::string read(size_t offset, size_t count) const {
    return bytes_.read(start_ + offset, count);
  }

 private:
  bool is_utf8() const;
  bool convert_from(std::string_view encoding);

  FileBytes bytes_;
  size_t start_ = 0;
};

// All of it.
std::string read_text_file(const std::filesystem::path& path);

// What is not in this encoding is taken as Latin-1.
std::string as_utf8(std::string_view bytes, std::string_view encoding = "UTF-8");

// LF, CRLF and CR count once each.
size_t count_line_ends(std::string_view text);

}  // namespace lockstep
