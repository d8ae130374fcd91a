// This file makes the bytes of small files in the binary formats, from their specifications.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/text/text.hpp"

namespace lockstep::test {

template <class T>
std::string bytes_of(const std::vector<T>& values, bool is_big_endian = false) {
  std::string bytes;
  for (const T value : values) {
    std::string one(sizeof value, '\0');
    std::memcpy(one.data(), &value, sizeof value);
    if (is_big_endian) std::ranges::reverse(one);
    bytes += one;
  }
  return bytes;
}

// `type` and `shape` are Python, such as '<f4' and (2, 3).
std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool is_fortran_order = false);
std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members,
                     bool deflates = false);
// Returns `times` gzip members, each of which holds the text.
std::string gzip_file(const std::string& text, size_t times = 1);
// Each row has features and then labels. A sentence has two frames.
std::string pfile_file(const std::vector<std::vector<float>>& rows, size_t labels);
// Converts the text from UTF-8.
std::string encoded(const std::string& text, const char* encoding);

}  // namespace lockstep::test
