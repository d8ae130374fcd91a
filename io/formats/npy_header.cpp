#include "io/formats/npy_header.hpp"

#include <array>

#include <utility>

#include "base/error.hpp"
#include "io/limits.hpp"
#include "io/text_file.hpp"

namespace lockstep {
namespace {

// A word, or a list, tuple or dictionary, whose keys and values alternate.
struct Literal {
  std::string word;
  std::vector<Literal> items;
  bool is_group = false;
};

class NpyHeaderReader {
 public:
  NpyHeaderReader(std::string_view text, const std::string& shown) : rest_(text), shown_(shown) {}

  void fill(NpyHeader& header) {
    const Literal all = literal(0);
    const auto entry = [&](std::string_view key) -> const Literal& {
      for (size_t i = 0; i + 1 < all.items.size(); i += 2) {
        if (all.items[i].word == key) return all.items[i + 1];
      }
      fail();
    };
    header.shape = shape_of(entry("shape"));
    header.is_fortran_order = entry("fortran_order").word == "True";
    const Literal& type = entry("descr");
    header.has_records = type.is_group;
    if (!type.is_group) header.fields.push_back(field_of("", type));
    for (const Literal& field : type.items) {
      if (field.items.size() < 2) fail();
      const Literal& name = field.items[0];  // or else a title and a name
      header.fields.push_back(
          field_of(name.items.empty() ? name.word : name.items.back().word, field.items[1]));
      if (field.items.size() > 2) header.fields.back().shape = shape_of(field.items[2]);
    }
  }

 private:
  [[noreturn]] void fail() const { refuse("{} has a damaged NumPy header.", shown_); }

  Literal literal(int depth) {
    constexpr int kDeepest = 16;
    pass_separators();
    if (rest_.empty() || depth > kDeepest) fail();
    Literal found;
    if (const size_t kind = std::string_view("([{").find(rest_[0]);
        kind != std::string_view::npos) {
      found.is_group = true;
      rest_.remove_prefix(1);
      for (pass_separators(); !rest_.starts_with(")]}"[kind]); pass_separators()) {
        found.items.push_back(literal(depth + 1));
      }
      rest_.remove_prefix(1);
    } else if (rest_[0] == '\'' || rest_[0] == '"') {
      size_t at = 1;
      for (; at < rest_.size() && rest_[at] != rest_[0]; ++at) {
        if (rest_[at] == '\\' && at + 1 < rest_.size()) ++at;
        found.word += rest_[at];
      }
      if (at == rest_.size()) fail();
      rest_.remove_prefix(at + 1);
    } else {
      found.word = rest_.substr(0, rest_.find_first_of(" ,:)]}"));
      if (found.word.empty()) fail();
      rest_.remove_prefix(found.word.size());
    }
    return found;
  }

  void pass_separators() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,:\n"), rest_.size()));
  }

  std::vector<size_t> shape_of(const Literal& tuple) const {
    constexpr size_t kMostDimensions = 64;
    if (!tuple.is_group || tuple.items.size() > kMostDimensions) fail();
    std::vector<size_t> shape;
    for (const Literal& item : tuple.items) {
      const int64_t size = parse_integer(item.word.substr(0, item.word.find('L'))).value_or(-1);
      if (size < 0) fail();
      shape.push_back(size);
    }
    return shape;
  }

  // Of a type such as <f8, |S12 or <M8[ns].
  NpyHeader::Field field_of(const std::string& name, const Literal& literal) const {
    if (literal.is_group) {
      refuse("{} has records within records. Save each field as an array.", shown_);
    }
    const std::string& word = literal.word;
    if (word.size() < 2) fail();
    if (word[1] == 'O') {
      refuse(
          "{} holds pickled Python objects. Convert them first, as by .astype(float) or "
          ".astype(str).",
          shown_);
    }
    const size_t bracket = std::min(word.find('[', 2), word.size());
    const int64_t size = parse_integer(word.substr(2, bracket - 2)).value_or(-1);
    if (size < 0) fail();
    if (std::cmp_greater(size, kMostCellBytes)) {
      refuse("{}: a cell is longer than {} MiB, which is the limit.", shown_, kMostCellBytes >> 20);
    }
    const size_t bytes = word[1] == 'U' ? 4 * size : size;
    NpyHeader::Field field{name, type_of(word[1], bytes, word.substr(bracket)), word, bytes};
    if (field.type) field.type->is_big_endian = word[0] == '>';
    return field;
  }

  static std::optional<ElementType> type_of(char letter, size_t bytes, const std::string& unit) {
    using enum ElementType::Kind;
    constexpr std::array<std::pair<std::string_view, double>, 7> kTicks{{{"[D]", 1},
                                                                         {"[h]", 24},
                                                                         {"[m]", 1440},
                                                                         {"[s]", 864e2},
                                                                         {"[ms]", 864e5},
                                                                         {"[us]", 864e8},
                                                                         {"[ns]", 864e11}}};
    if (letter == 'S' || letter == 'U') {
      return ElementType{letter == 'S' ? kBytes : kCodePoints, bytes};
    }
    if (bytes > sizeof(uint64_t) || !std::has_single_bit(bytes)) return std::nullopt;
    if (letter == 'i') return ElementType{kSigned, bytes};
    if (letter == 'u' || letter == 'b') return ElementType{kUnsigned, bytes};
    if (letter == 'f' && bytes > 1) return ElementType{kFloat, bytes};
    for (const auto& [spelling, ticks] : kTicks) {
      if (letter == 'M' && unit == spelling) return ElementType{kTime, bytes, false, ticks};
    }
    return std::nullopt;
  }

  std::string_view rest_;
  const std::string& shown_;
};

}  // namespace

NpyHeader NpyHeader::read(const FileBytes& file, size_t offset, const std::string& shown) {
  constexpr size_t kLongestPreamble = 12;
  constexpr size_t kLengthPlace = 8;
  const std::string start = file.read(offset, kLongestPreamble);
  if (start.size() < kLongestPreamble || !start.starts_with(kNpySignature)) {
    refuse("{} is no NumPy array, or is cut short.", shown);
  }
  const size_t length_bytes = start[kNpySignature.size()] == 1 ? 2 : 4;
  const size_t length = unsigned_from(start.substr(kLengthPlace, length_bytes));
  NpyHeader header{.bytes = kLengthPlace + length_bytes + length};
  const std::string text =
      as_utf8(file.read(offset + header.bytes - length, std::min(length, 4 * kMostCellBytes)));
  NpyHeaderReader(text, shown).fill(header);
  return header;
}

}  // namespace lockstep
