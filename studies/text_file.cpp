#include "studies/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "studies/gzip.hpp"

namespace lockstep {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8 = "UTF-8";
constexpr std::string_view kUtf16 = "UTF-16";

void refuse_known_formats(const std::filesystem::path& path, std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSignatures{{
      {"\x1f\x8b", "is compressed with gzip twice. Unpack it once"},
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
  explicit Decoder(std::string_view encoding) : keeps_ascii_(encoding != kUtf16) {
    iconv_t opened = iconv_open("UTF-8", std::string(encoding).c_str());
    if (reinterpret_cast<intptr_t>(opened) != -1) converter_.reset(opened);
  }

  // None if the bytes are not in the encoding. A character may span two pieces.
  std::optional<std::string> decode(std::string bytes) {
    if (keeps_ascii_ && is_between_characters() && is_ascii(bytes)) return bytes;
    if (!converter_) return std::nullopt;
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
  bool keeps_ascii_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unfinished_;
};

}  // namespace

TextFile::TextFile(const std::filesystem::path& path)
    : bytes_(without_gzip(FileBytes::open(path), path)) {
  constexpr size_t kLongestSignature = 16;
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const std::string opening = bytes_.read(0, kLongestSignature);
  refuse_known_formats(path, opening);
  if (opening.starts_with(kMark)) start_ = kMark.size();
  const bool is_wide = opening.starts_with("\xFF\xFE") || opening.starts_with("\xFE\xFF");
  if (is_wide ? adopt(path, kUtf16) : adopt(path, kUtf8) || adopt(path, "WINDOWS-1252")) return;
  refuse("{} is not text in an encoding that lockstep knows. Save it as UTF-8.", path.string());
}

// Returns whether all of it is text in this encoding. Any but UTF-8 is replaced by a copy.
bool TextFile::adopt(const std::filesystem::path& path, std::string_view encoding) {
  constexpr size_t kPiece = 1 << 18;
  Decoder decoder(encoding);
  std::optional<FileBytes> copy;
  if (encoding != kUtf8) copy = FileBytes::temporary(path);
  line_ends_ = 0;
  for (size_t offset = 0; offset < size(); offset += kPiece) {
    const std::optional<std::string> text = decoder.decode(read(offset, kPiece));
    if (!text || text->find('\0') != std::string::npos) return false;
    line_ends_ += count_line_ends(*text);
    if (copy) copy->append(*text);
  }
  if (!decoder.is_between_characters()) return false;
  if (copy) {
    bytes_ = std::move(*copy);
    start_ = 0;
  }
  return true;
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
