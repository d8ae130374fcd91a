#include "io/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "io/compression.hpp"

namespace lockstep {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8 = "UTF-8";
constexpr std::string_view kLatin1 = "ISO-8859-1";
constexpr size_t kTextPiece = 1 << 20;

void refuse_known_formats(const std::string& path, std::string_view bytes) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\x1f\x8b", "is compressed twice. Unpack it once"},
      {"\xD0\xCF\x11\xE0", "is a spreadsheet. Save its table as CSV"},
      {"ARROW1\0"sv, "is an Arrow file. Save its table as CSV or .npz"},
      {"\x89HDF", "is an HDF5 file. Save its table as CSV or .npz"},
      {"version https://git-lfs", "stands in for a file that Git LFS keeps. Run git lfs pull"},
      {"PK\x03\x04", "is a zip archive, and a text file is needed here"},
      {"root\0"sv, "is a ROOT file, and a text file is needed here"},
      {"\x93NUMPY", "is a NumPy file, and a text file is needed here"},
      {"SQLite format 3\0"sv, "is a database, and a text file is needed here"},
  });
  for (const auto& [signature, verdict] : kSignatures) {
    if (bytes.starts_with(signature)) refuse("{} {}.", path, verdict);
  }
}

// Without a byte-order mark, a table's first characters give UTF-16 away by their zero halves.
std::optional<std::string_view> wide_encoding(std::string_view opening) {
  if (opening.starts_with("\xFF\xFE\0\0"sv) || opening.starts_with("\0\0\xFE\xFF"sv)) {
    return "UTF-32";
  }
  if (opening.starts_with("\xFF\xFE") || opening.starts_with("\xFE\xFF")) return "UTF-16";
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < opening.size(); ++i) zeros[i % 2] += opening[i] == '\0' ? 1 : 0;
  if (std::ranges::min(zeros) > 0 || 3 * std::ranges::max(zeros) <= opening.size()) {
    return std::nullopt;
  }
  return zeros[0] == 0 ? "UTF-16LE" : "UTF-16BE";
}

bool is_ascii(std::string_view bytes) {
  uint64_t bits = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    bits |= word;
  }
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  return (bits & 0x8080808080808080) == 0;
}

// Turns one encoding into UTF-8, piece by piece.
class Decoder {
 public:
  explicit Decoder(std::string_view encoding)
      : encoding_(encoding), keeps_ascii_(encoding == kUtf8 || !encoding.starts_with("UTF")) {}

  // None if the bytes are not in the encoding. A character may span two pieces.
  std::optional<std::string> decode(std::string bytes) {
    if (keeps_ascii_ && is_between_characters() && is_ascii(bytes)) return bytes;
    if (!converter_) {
      iconv_t opened = iconv_open("UTF-8", std::string(encoding_).c_str());
      if (reinterpret_cast<intptr_t>(opened) == -1) return std::nullopt;
      converter_.reset(opened);
    }
    bytes.insert(0, unfinished_);
    constexpr size_t kMostGrowth = 3;
    std::string text(kMostGrowth * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    size_t left = bytes.size();
    size_t room = text.size();
    const size_t status = iconv(converter_.get(), &from, &left, &to, &room);
    if (status == SIZE_MAX && errno != EINVAL) return std::nullopt;
    unfinished_.assign(from, left);
    text.resize(text.size() - room);
    return text;
  }

  bool is_between_characters() const { return unfinished_.empty(); }

 private:
  std::string_view encoding_;
  bool keeps_ascii_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unfinished_;
};

}  // namespace

TextFile::TextFile(const std::filesystem::path& path) : TextFile(open_unpacked(path)) {}

TextFile::TextFile(FileBytes bytes) : bytes_(std::move(bytes)) {
  constexpr size_t kOpening = 256;
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const std::string opening = bytes_.read(0, kOpening);
  refuse_known_formats(path(), opening);
  if (opening.starts_with(kMark)) start_ = kMark.size();
  const std::optional<std::string_view> wide = wide_encoding(opening);
  if (wide ? convert_from(*wide)
           : is_utf8() || convert_from("WINDOWS-1252") || convert_from(kLatin1)) {
    return;
  }
  refuse("{} is not text: it holds a zero byte, or its encoding is broken. Save it as UTF-8.",
         path());
}

// A character belongs to the piece in which it starts.
bool TextFile::is_utf8() const {
  constexpr size_t kMostFollowers = 3;
  std::atomic<bool> is_valid = true;
  in_parallel((size() + kTextPiece - 1) / kTextPiece, size(), [&](size_t index) {
    if (!is_valid) return;
    std::string piece = read(index * kTextPiece, kTextPiece + kMostFollowers);
    const auto next_start = [&](size_t from) {
      size_t at = from;
      while (at < std::min(from + kMostFollowers, piece.size()) && (piece[at] & 0xC0) == 0x80) ++at;
      return std::min(at, piece.size());
    };
    piece.resize(next_start(kTextPiece));
    if (index > 0) piece.erase(0, next_start(0));
    Decoder decoder(kUtf8);
    if (piece.find('\0') != std::string::npos || !decoder.decode(std::move(piece)) ||
        !decoder.is_between_characters()) {
      is_valid = false;
    }
  });
  return is_valid;
}

// Returns whether all of it is text in this encoding. If so, a copy takes its place.
bool TextFile::convert_from(std::string_view encoding) {
  Decoder decoder(encoding);
  FileBytes copy = FileBytes::temporary(path());
  for (size_t offset = 0; offset < size(); offset += kTextPiece) {
    const std::optional<std::string> text = decoder.decode(read(offset, kTextPiece));
    if (!text || text->find('\0') != std::string::npos) return false;
    copy.append(*text);
  }
  if (!decoder.is_between_characters()) return false;
  bytes_ = std::move(copy);
  start_ = 0;
  return true;
}

std::string as_utf8(std::string_view bytes, std::string_view encoding) {
  Decoder decoder(encoding);
  std::optional<std::string> text = decoder.decode(std::string(bytes));
  if (text && decoder.is_between_characters()) return std::move(*text);
  return Decoder(kLatin1).decode(std::string(bytes)).value_or("");
}

std::string read_text_file(const std::filesystem::path& path) {
  const TextFile file(path);
  return file.read(0, file.size());
}

size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  for (const char end : {'\n', '\r'}) {
    for (size_t at = text.find(end); at != std::string_view::npos; at = text.find(end, at + 1)) {
      if (!text.substr(at).starts_with("\r\n")) ++count;
    }
  }
  return count;
}

}  // namespace lockstep
