#include "studies/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include "base/error.hpp"

namespace lockstep {
namespace {

using namespace std::string_view_literals;

std::string read_bytes(const std::filesystem::path& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string bytes;
  if (file) {
    std::error_code no_size;  // a pipe has none
    if (const auto size = std::filesystem::file_size(path, no_size); !no_size) bytes.reserve(size);
    std::array<char, 1 << 16> block{};
    while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
      bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    refuse("cannot read {}: {}.", path.string(), std::strerror(errno));
  }
  return bytes;
}

void refuse_known_formats(const std::filesystem::path& path, std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSignatures{{
      {"\x1f\x8b", "is compressed with gzip. Unpack it first"},
      {"PK\x03\x04", "is a zip archive or a spreadsheet. Save its table as CSV"},
      {"root\0"sv, "is a ROOT file. Save its tree as CSV"},
      {"PAR1\x15", "is a Parquet file. Save its table as CSV"},
      {"\x93NUMPY", "is a NumPy file. Save its array as CSV"},
      {"SQLite format 3\0"sv, "is a database, and a text file is needed here"},
  }};
  for (const auto& [signature, verdict] : kSignatures) {
    if (bytes.starts_with(signature)) refuse("{} {}.", path.string(), verdict);
  }
}

// None if the bytes are not in that encoding.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  char* from = bytes.data();
  size_t left = bytes.size();
  while (left > 0) {
    std::array<char, 1 << 16> block{};
    char* to = block.data();
    size_t room = block.size();
    const bool stopped = iconv(opened, &from, &left, &to, &room) == static_cast<size_t>(-1);
    if (stopped && errno != E2BIG) return std::nullopt;
    text.append(block.data(), to);
  }
  return text;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  std::string bytes = read_bytes(path);
  refuse_known_formats(path, bytes);
  std::optional<std::string> text;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = to_utf8(bytes, "UTF-16");
  } else if (std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; })) {
    text = std::move(bytes);
  } else {
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    if (bytes.starts_with(kMark)) bytes.erase(0, kMark.size());
    text = to_utf8(bytes, "UTF-8");
    if (!text) text = to_utf8(bytes, "WINDOWS-1252");
  }
  if (!text || text->find('\0') != std::string::npos) {
    refuse("{} is not text in an encoding that lockstep knows. Save it as UTF-8.", path.string());
  }
  return std::move(*text);
}

}  // namespace lockstep
