#include "io/formats/numpy.hpp"

#include "base/error.hpp"
#include "io/formats/named_arrays.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/zip.hpp"
#include "io/limits.hpp"

namespace lockstep {
namespace {

size_t count_cells(std::span<const size_t> shape, const std::string& shown) {
  size_t count = 1;
  for (const size_t size : shape) {
    check_column_count(size, shown);
    check_column_count(count *= size, shown);
  }
  return count;
}

// Where a row's cell comes if the first index changes fastest.
size_t fortran_place(size_t cell, std::span<const size_t> shape) {
  size_t place = 0;
  for (size_t axis = shape.size(); axis-- > 0; cell /= shape[axis]) {
    place = place * shape[axis] + cell % shape[axis];
  }
  return place;
}

void add_field(ArrayLayout& layout, const NpyHeader::Field& field, const Names& names,
               size_t& offset) {
  using enum FileColumn::Kind;
  const ElementType type = field.type.value_or(ElementType{});
  const bool is_text =
      type.kind == ElementType::Kind::kBytes || type.kind == ElementType::Kind::kCodePoints;
  const FileColumn::Kind readable = is_text ? kCategories : kCells;
  for (const std::string& name : names) {
    layout.columns.push_back(
        {{name, field.type ? readable : kUnreadable, false, "NumPy's type " + field.spelling},
         0,
         offset,
         type});
    offset += field.bytes;
  }
}

// Its columns, and the bytes of a row.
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
    const size_t place = fortran_place(column.store, std::span(header.shape).subspan(1));
    layout.stores.push_back({slice.file, start + place * layout.rows * bytes, bytes});
  }
  return layout;
}

// Its name within the part, if it belongs to that.
std::optional<std::string> name_in_part(const std::string& name, const std::string& part) {
  if (name.ends_with("_" + part)) return name.substr(0, name.size() - part.size() - 1);
  if (name.starts_with(part + "_")) return name.substr(part.size() + 1);
  return std::nullopt;
}

std::vector<ZipMember> arrays_of(const FileBytes& bytes, const std::optional<std::string>& part) {
  constexpr std::string_view kEnding = ".npy";
  std::vector<ZipMember> members = list_zip(bytes);
  std::erase_if(members, [&](const ZipMember& member) { return !member.name.ends_with(kEnding); });
  if (members.empty()) {
    refuse("{} is a zip archive or a spreadsheet. Save its table as CSV.", bytes.path());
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
  const std::vector<ZipMember> members = arrays_of(bytes, part);
  const std::vector<FileSlice> slices = unpack_zip(bytes, members);
  std::vector<ArrayLayout> arrays;
  std::vector<ArrayLength> lengths;
  size_t columns = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string shown = fmt::format("{}, array {},", bytes.path(), quote(members[i].name));
    const NpyHeader header = NpyHeader::read(slices[i].file, slices[i].offset, shown);
    if (header.shape.empty()) continue;
    arrays.push_back(lay_out_array(slices[i], header, members[i].name, shown));
    lengths.push_back({members[i].name, arrays.back().rows});
    check_column_count(columns += arrays.back().columns.size(), bytes.path());
  }
  ArrayLayout layout{.rows = choose_length(lengths, expected, bytes.path())};
  for (ArrayLayout& array : arrays) {
    if (array.rows == layout.rows) layout.join(std::move(array));
  }
  return layout;
}

}  // namespace lockstep
