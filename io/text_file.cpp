#include "io/text_file.hpp"

#include <iconv.h>

#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "base/text/text.hpp"
#include "io/compression.hpp"

namespace lockstep::io {
namespace {

using namespace std::string_view_literals;

constexpr size_t kTextPiece = 1 << 20;

void refuse_known_formats(const std::string& path, std::string_view bytes) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\x1f\x8b", "is compressed twice. Unpack it once"},
      {"\xD0\xCF\x11\xE0", "is an old or encrypted workbook. Save it as .xlsx or CSV"},
      {"\x89HDF", "is an HDF5 file. Save its table as CSV or .npz"},
      {"version https://git-lfs", "stands in for a file that Git LFS keeps. Run git lfs pull"},
      {"PK\x03\x04", "is a zip archive, and a text file is needed here"},
      {"root\0"sv, "is a ROOT file, and a text file is needed here"},
      {"\x93NUMPY", "is a NumPy file, and a text file is needed here"},
      {"SQLite format 3\0"sv, "is a database, and a text file is needed here"},
  });
  for (const auto& [signature, cause] : kSignatures) {
    if (bytes.starts_with(signature)) refuse("{} {}.", path, cause);
  }
}

// UTF-32LE comes first, as its mark starts with that of UTF-16LE.
constexpr auto kByteOrderMarks = std::to_array<std::pair<std::string_view, const char*>>({
    {"\xEF\xBB\xBF", "UTF-8"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
});

bool is_ascii(std::string_view bytes) {
  uint64_t bits = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    bits |= word;
  }
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  return (bits & 0x8080808080808080) == 0;
}

// Returns null for an unknown name. To iconv, an empty name means the locale's encoding, and a
// suffix such as //IGNORE drops bytes in silence.
iconv_t open_converter(const std::string& name) {
  if (name.empty() || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ||
      name.find('/') != std::string::npos) {
    return nullptr;
  }
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  return reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter;
}

}  // namespace

std::optional<std::string> encoding_name_error(const std::string& name) {
  if (iconv_t converter = open_converter(name)) {
    iconv_close(converter);
    return std::nullopt;
  }
  return fmt::format(
      "{} is not a known encoding. Use a name that iconv -l lists, such as windows-1252, latin1 or "
      "utf-16le.",
      quote(name));
}

Decoder::Decoder(const std::optional<std::string>& encoding)
    : encoding_(encoding.value_or("UTF-8")),
      is_utf8_(contains({"utf-8", "utf8"}, lower(encoding_))),
      converter_(open_converter(encoding_), iconv_close) {
  if (!converter_) throw InputError(encoding_name_error(encoding_).value_or("iconv failed."));
}

std::string Decoder::decode_prefix(std::string_view& bytes, bool is_last) {
  if (is_utf8_ && is_ascii(bytes)) return std::string(std::exchange(bytes, {}));
  std::string text(4 * bytes.size() + 4, '\0');  // A character takes at most four bytes.
  char* from = const_cast<char*>(bytes.data());  // iconv does not write through it.
  char* to = text.data();
  size_t left = bytes.size();
  size_t room = text.size();
  iconv(converter_.get(), &from, &left, &to, &room);
  // Some encodings hold a letter back in case an accent follows.
  if (is_last && left == 0) iconv(converter_.get(), nullptr, nullptr, &to, &room);
  bytes.remove_prefix(bytes.size() - left);
  text.resize(text.size() - room);
  return text;
}

std::optional<std::string> Decoder::decode(std::string_view bytes) {
  std::string text = decode_prefix(bytes);
  return bytes.empty() ? std::optional(std::move(text)) : std::nullopt;
}

void Decoder::refuse_bytes(const std::string& location) const {
  refuse(
      "{}: this is not text in {}. Name the file's encoding with data.encoding or --encoding, such "
      "as windows-1252 or utf-16le, or save it as UTF-8.",
      location, encoding_);
}

TextFile::TextFile(const std::filesystem::path& path) : TextFile(open_unpacked(path), {}, false) {}

TextFile::TextFile(FileBytes bytes, std::optional<std::string> encoding, bool has_option)
    : bytes_(std::move(bytes)) {
  constexpr size_t kOpening = 32;
  const std::string opening = bytes_.read(0, kOpening);
  refuse_known_formats(path(), opening);
  for (const auto& [mark, name] : kByteOrderMarks) {
    if (!opening.starts_with(mark)) continue;
    start_ = mark.size();
    encoding = name;
    break;
  }
  Decoder decoder(encoding);
  if (decoder.is_utf8() && is_valid_utf8()) return;

  // Invalid UTF-8 comes here too, to find its line.
  FileBytes copy = FileBytes::temporary(path());
  size_t line = 1;
  bool follows_return = false;
  for (size_t offset = 0; offset < size();) {
    const std::string piece = read(offset, kTextPiece);
    std::string_view rest = piece;
    const std::string text = decoder.decode_prefix(rest, offset + piece.size() == size());
    const std::string_view valid = std::string_view(text).substr(0, text.find('\0'));
    line += count_line_ends(valid) - (follows_return && valid.starts_with('\n') ? 1 : 0);
    follows_return = valid.ends_with('\r');
    if (rest.size() == piece.size() || valid.size() < text.size()) {
      const std::string location = fmt::format(
          "{}, line {}{}", path(), line, valid.size() < text.size() ? ", at a zero byte" : "");
      if (has_option && start_ == 0) decoder.refuse_bytes(location);
      refuse("{}: this is not text in {}. Save the file as UTF-8.", location,
             encoding.value_or("UTF-8"));
    }
    copy.append(text);
    offset += piece.size() - rest.size();
  }
  bytes_ = std::move(copy);
  start_ = 0;
}

// Checks pieces in parallel. A character belongs to the piece in which it starts.
bool TextFile::is_valid_utf8() const {
  constexpr size_t kMaxTrailBytes = 3;
  std::atomic<bool> is_valid = true;
  in_parallel((size() + kTextPiece - 1) / kTextPiece, size(), [&](size_t index) {
    if (!is_valid) return;
    std::string piece = read(index * kTextPiece, kTextPiece + kMaxTrailBytes);
    const auto next_start = [&](size_t from) {
      size_t at = from;
      while (at < std::min(from + kMaxTrailBytes, piece.size()) && (piece[at] & 0xC0) == 0x80) ++at;
      return std::min(at, piece.size());
    };
    piece.resize(next_start(kTextPiece));
    if (index > 0) piece.erase(0, next_start(0));
    if (piece.find('\0') != std::string::npos ||
        !(is_ascii(piece) || Decoder("UTF-8").decode(piece))) {
      is_valid = false;
    }
  });
  return is_valid;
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

}  // namespace lockstep::io
