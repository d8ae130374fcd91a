#include "io/formats/numpy.hpp"

#include <utility>

#include "io/compression.hpp"
#include "io/text_file.hpp"

namespace lockstep::io {
namespace {

// Holds the header of a NumPy array, a Python dictionary with its type, order and shape.
struct NpyHeader {
  struct Field {
    std::string name;                 // It is empty for the whole element, and for padding.
    std::optional<ElementType> type;  // It is empty if the type cannot be read.
    std::string spelling;
    size_t bytes;
    std::vector<size_t> shape;
  };

  std::vector<Field> fields;
  bool has_records = false;
  bool is_fortran_order = false;
  std::vector<size_t> shape;
  size_t bytes = 0;  // It is the header's own size.

  // Reads the header of an array that starts at this offset. Errors name it as `shown`.
  static NpyHeader read(const FileBytes& file, size_t offset, const std::string& shown);
};

// Holds a Python literal: a word, a list, a tuple, or a dictionary's keys and values in turn.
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
      const Literal& name = field.items[0];  // It may be a pair of a title and a name.
      header.fields.push_back(
          field_of(name.items.empty() ? name.word : name.items.back().word, field.items[1]));
      if (field.items.size() > 2) header.fields.back().shape = shape_of(field.items[2]);
    }
  }

 private:
  [[noreturn]] void fail() const { refuse("{} has a damaged NumPy header.", shown_); }

  Literal literal(int depth) {
    constexpr int kMaxDepth = 16;
    skip_separators();
    if (rest_.empty() || depth > kMaxDepth) fail();
    Literal found;
    if (const size_t kind = std::string_view("([{").find(rest_[0]);
        kind != std::string_view::npos) {
      found.is_group = true;
      rest_.remove_prefix(1);
      for (skip_separators(); !rest_.starts_with(")]}"[kind]); skip_separators()) {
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

  void skip_separators() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,:\n"), rest_.size()));
  }

  std::vector<size_t> shape_of(const Literal& tuple) const {
    constexpr size_t kMaxDimensions = 64;
    if (!tuple.is_group || tuple.items.size() > kMaxDimensions) fail();
    std::vector<size_t> shape;
    for (const Literal& item : tuple.items) {
      const int64_t size = parse_integer(item.word.substr(0, item.word.find('L'))).value_or(-1);
      if (size < 0) fail();
      shape.push_back(size);
    }
    return shape;
  }

  // Parses a type such as <f8, |S12 or <M8[ns].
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
    if (std::cmp_greater(size, kMaxCellBytes)) {
      refuse("{}: a cell is longer than {} MiB, which is the limit.", shown_, kMaxCellBytes >> 20);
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

NpyHeader NpyHeader::read(const FileBytes& file, size_t offset, const std::string& shown) {
  constexpr size_t kMaxPreambleBytes = 12;
  constexpr size_t kLengthOffset = 8;
  const std::string start = file.read(offset, kMaxPreambleBytes);
  if (start.size() < kMaxPreambleBytes || !start.starts_with(kNpySignature)) {
    refuse("{} is no NumPy array, or is cut short.", shown);
  }
  const size_t length_bytes = start[kNpySignature.size()] == 1 ? 2 : 4;
  const size_t length = unsigned_from(start.substr(kLengthOffset, length_bytes));
  NpyHeader header{.bytes = kLengthOffset + length_bytes + length};
  // The format's versions 1 and 2 have their header in Latin-1, and version 3 in UTF-8.
  Decoder decoder(start[kNpySignature.size()] < 3 ? "ISO-8859-1" : "UTF-8");
  const std::optional<std::string> text = decoder.decode(
      file.read(offset + header.bytes - length, std::min(length, 4 * kMaxCellBytes)));
  NpyHeaderReader(text.value_or(""), shown).fill(header);
  return header;
}

size_t count_cells(std::span<const size_t> shape, const std::string& shown) {
  size_t count = 1;
  for (const size_t size : shape) {
    check_column_count(size, shown);
    check_column_count(count *= size, shown);
  }
  return count;
}

// Returns the index of a row's cell in Fortran order, where the first axis changes fastest.
size_t fortran_index(size_t cell, std::span<const size_t> shape) {
  size_t index = 0;
  for (size_t axis = shape.size(); axis-- > 0; cell /= shape[axis]) {
    index = index * shape[axis] + cell % shape[axis];
  }
  return index;
}

void add_field(ArrayLayout& layout, const NpyHeader::Field& field, const Names& names,
               size_t& offset) {
  using enum FileColumn::Kind;
  const ElementType type = field.type.value_or(ElementType{});
  const bool is_text =
      type.kind == ElementType::Kind::kBytes || type.kind == ElementType::Kind::kCodePoints;
  FileColumn::Kind readable = is_text ? kText : kCells;
  if (type.kind == ElementType::Kind::kTime) readable = kDates;
  if (field.spelling.ends_with("b1")) readable = kBooleans;
  for (const std::string& name : names) {
    const FileColumn column{name, field.type ? readable : kUnreadable, false,
                            "NumPy's type " + field.spelling};
    layout.columns.push_back({column, 0, offset, type});
    offset += field.bytes;
  }
}

// Adds a row's columns to the layout, and returns the row's size in bytes.
size_t lay_out_row(ArrayLayout& layout, const NpyHeader& header, const std::string& name,
                   const std::string& shown) {
  const auto names_for = [&](const std::string& stem, std::span<const size_t> shape) {
    const size_t cells = count_cells(shape, shown);
    return cells == 1 ? Names{stem} : numbered_names(stem, cells);
  };
  const std::span inner = std::span(header.shape).subspan(1);
  size_t offset = 0;
  if (!header.has_records) {
    layout.is_positional = name.empty();
    add_field(
        layout, header.fields[0],
        name.empty() ? numbered_names("column", count_cells(inner, shown)) : names_for(name, inner),
        offset);
    return offset;
  }
  if (count_cells(inner, shown) != 1) refuse("{} has records in more than one dimension.", shown);
  for (const NpyHeader::Field& field : header.fields) {
    if (field.name.empty()) {
      offset += field.bytes;
    } else {
      add_field(layout, field, names_for(field.name, field.shape), offset);
    }
    check_column_count(layout.columns.size(), shown);
  }
  return offset;
}

ArrayLayout lay_out_array(const FileSlice& slice, const NpyHeader& header, const std::string& name,
                          const std::string& shown) {
  if (header.shape.empty()) refuse("{} holds a single value, and no table.", shown);
  ArrayLayout layout{.rows = header.shape[0]};
  const size_t row_bytes = lay_out_row(layout, header, name, shown);
  if (row_bytes == 0 || layout.columns.empty()) refuse("{} is empty.", shown);
  if (header.bytes > slice.size || layout.rows > (slice.size - header.bytes) / row_bytes) {
    refuse("{} is cut short: its header promises {}. Fetch it again.", shown,
           counted(layout.rows, "row"));
  }
  const size_t start = slice.offset + header.bytes;
  if (!header.is_fortran_order || header.has_records) {
    layout.stores.push_back({slice.file, start, row_bytes});
    return layout;
  }
  const size_t bytes = header.fields[0].bytes;
  for (ArrayColumn& column : layout.columns) {
    column.store = layout.stores.size();
    column.offset = 0;
    const size_t index = fortran_index(column.store, std::span(header.shape).subspan(1));
    layout.stores.push_back({slice.file, start + index * layout.rows * bytes, bytes});
  }
  return layout;
}

// Returns an array's name within the part, if it belongs to that part.
std::optional<std::string> name_in_part(const std::string& name, const std::string& part) {
  if (name.ends_with("_" + part)) return name.substr(0, name.size() - part.size() - 1);
  if (name.starts_with(part + "_")) return name.substr(part.size() + 1);
  return std::nullopt;
}

std::vector<ZipMember> arrays_of(const FileBytes& bytes, const std::optional<std::string>& part) {
  constexpr std::string_view kEnding = ".npy";
  std::vector<ZipMember> members = read_zip(bytes, [&](const std::string& name) {
    return name.ends_with(kEnding) &&
           (!part || name_in_part(name.substr(0, name.size() - kEnding.size()), *part));
  });
  std::erase_if(members, [&](const ZipMember& member) { return !member.name.ends_with(kEnding); });
  if (members.empty()) {
    refuse("{} is a zip archive, and neither .npz nor .xlsx. Save its table as CSV.", bytes.path());
  }
  for (ZipMember& member : members) member.name.resize(member.name.size() - kEnding.size());
  const Names names = names_of(members);
  const auto has_part = [&](const std::string& wanted) {
    return std::ranges::any_of(
        names, [&](const auto& name) { return name_in_part(name, wanted).has_value(); });
  };
  if (!part && has_part("train") && has_part("test")) {
    refuse("{0} holds training and test arrays: {1}. Choose a part, as in {0}:train.", bytes.path(),
           join(names));
  }
  if (!part) return members;
  if (!has_part(*part)) {
    refuse("{} has no array like NAME_{}. It has: {}.", bytes.path(), *part, join(names));
  }
  for (ZipMember& member : members) member.name = name_in_part(member.name, *part).value_or("");
  std::erase_if(members, [](const ZipMember& member) { return member.name.empty(); });
  return members;
}

}  // namespace

ArrayLayout npy_layout(const FileBytes& bytes, const std::string& name) {
  return lay_out_array({bytes, 0, bytes.size()}, NpyHeader::read(bytes, 0, bytes.path()), name,
                       bytes.path());
}

ArrayLayout npz_layout(const FileBytes& bytes, const std::optional<std::string>& part,
                       const Names& expected) {
  std::vector<ArrayLayout> arrays;
  std::vector<ArrayLength> lengths;
  size_t columns = 0;
  for (const auto& [name, slice] : arrays_of(bytes, part)) {
    const std::string shown = fmt::format("{}, array {},", bytes.path(), quote(name));
    const NpyHeader header = NpyHeader::read(slice.file, slice.offset, shown);
    if (header.shape.empty()) continue;
    arrays.push_back(lay_out_array(slice, header, name, shown));
    lengths.push_back({name, arrays.back().rows});
    check_column_count(columns += arrays.back().columns.size(), bytes.path());
  }
  ArrayLayout layout{.rows = choose_length(lengths, expected, bytes.path())};
  for (ArrayLayout& array : arrays) {
    if (array.rows == layout.rows) layout.join(std::move(array));
  }
  return layout;
}

}  // namespace lockstep::io
