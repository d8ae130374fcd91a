// This file turns bytes into UTF-8 text, through iconv. It never guesses an encoding.
#pragma once

#include <optional>

#include "io/file_bytes.hpp"

namespace lockstep::io {

// Returns what is wrong with the name of an encoding, or nothing if iconv knows it.
std::optional<std::string> encoding_name_error(const std::string& name);

// Converts bytes from one encoding. It is not thread-safe.
class Decoder {
 public:
  // The default is UTF-8. Throws InputError for an unknown name.
  explicit Decoder(const std::optional<std::string>& encoding);

  // Removes the valid characters from the front of `bytes`, and returns them. `is_last` says that
  // no more of this text follows.
  std::string decode_prefix(std::string_view& bytes, bool is_last = true);
  // Returns nothing unless all the bytes are valid.
  std::optional<std::string> decode(std::string_view bytes);
  // Throws an InputError that tells the user how to name the right encoding.
  [[noreturn]] void refuse_bytes(const std::string& location) const;

  bool is_utf8() const { return is_utf8_; }

 private:
  std::string encoding_;
  bool is_utf8_;
  std::unique_ptr<void, int (*)(void*)> converter_;
};

// Gives random access to a file as UTF-8, without its byte-order mark.
class TextFile {
 public:
  // A byte-order mark overrides `encoding`, whose default is UTF-8. Throws InputError for bytes
  // that are not text in it.
  TextFile(FileBytes bytes, const std::optional<std::string>& encoding)
      : TextFile(std::move(bytes), encoding, true) {}
  // Opens a file for which the user cannot name an encoding, such as a study file.
  explicit TextFile(const std::filesystem::path& path);

  const std::string& path() const { return bytes_.path(); }
  size_t size() const { return bytes_.size() - start_; }
  // Returns fewer bytes at the end of the file.
  std::string read(size_t offset, size_t count) const {
    return bytes_.read(start_ + offset, count);
  }

 private:
  TextFile(FileBytes bytes, std::optional<std::string> encoding, bool has_option);
  bool is_valid_utf8() const;

  FileBytes bytes_;
  size_t start_ = 0;
};

// Counts LF, CRLF and CR once each.
size_t count_line_ends(std::string_view text);

}  // namespace lockstep::io
