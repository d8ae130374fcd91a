#include "io/formats/array_file.hpp"

#include <cstring>

#include "io/text_file.hpp"

namespace lockstep::io {
namespace {

using ElementKind = ElementType::Kind;

double from_half(uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return (bits >> 15) == 0 ? size : -size;
}

double float_from(uint64_t bits, size_t bytes) {
  if (bytes == sizeof(float)) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return bytes == sizeof(double) ? std::bit_cast<double>(bits) : from_half(bits);
}

Cells read_numbers(std::string_view rows, size_t row_bytes, const ArrayColumn& column,
                   Block& block) {
  const ElementType& type = column.type;
  Cells cells;
  std::vector<uint64_t> integers;
  for (size_t row = 0; row < block.rows(); ++row) {
    const std::string_view bytes = rows.substr(row * row_bytes + column.offset, type.bytes);
    const uint64_t bits = unsigned_from(bytes, type.is_big_endian);
    const size_t unused_bits = 64 - 8 * type.bytes;
    const int64_t whole = static_cast<int64_t>(bits << unused_bits) >> unused_bits;
    if (type.kind == ElementKind::kFloat) {
      cells.numbers.push_back(float_from(bits, type.bytes));
    } else if (type.kind == ElementKind::kTime) {
      cells.numbers.push_back(whole == INT64_MIN ? NAN
                                                 : static_cast<double>(whole) / type.ticks_per_day);
    } else {
      integers.push_back(type.kind == ElementKind::kSigned ? whole : bits);
    }
  }
  return integers.empty() ? cells : block.of_integers(integers, type.kind == ElementKind::kSigned);
}

}  // namespace

uint64_t unsigned_from(std::string_view bytes, bool is_big_endian) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    bits = bits << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  return bits;
}

void ArrayLayout::join(ArrayLayout other) {
  for (ArrayColumn& column : other.columns) {
    column.store += stores.size();
    columns.push_back(std::move(column));
  }
  std::ranges::move(other.stores, std::back_inserter(stores));
}

ArrayFile::ArrayFile(const std::string& path, ArrayLayout layout, const ReadOptions& options)
    : IndexedFile(path), layout_(std::move(layout)), encoding_(options.encoding) {
  rows_ = layout_.rows;
  for (const ArrayColumn& column : layout_.columns) add_column(column.column);
  hints_ = layout_.hints;
  is_positional_ = layout_.is_positional;
  size_t row_bytes = 1;
  for (const RowStore& store : layout_.stores) row_bytes += store.row_bytes;
  // Each store costs a read, however few its rows.
  const size_t bytes = std::max(
      options.block_bytes, std::min(options.block_bytes * layout_.stores.size(), kCellsPerBlock));
  block_rows_ = bytes / row_bytes + 1;
}

void ArrayFile::read_cells(size_t first, std::span<const size_t> positions, Block& block) const {
  std::string rows;
  const RowStore* held = nullptr;
  for (size_t i = 0; i < positions.size(); ++i) {
    const ArrayColumn& column = layout_.columns[positions[i]];
    const RowStore& store = layout_.stores[column.store];
    if (held != &store) {
      rows =
          store.bytes.read(store.offset + first * store.row_bytes, block.rows() * store.row_bytes);
      held = &store;
    }
    block.columns[i] = column.column.is_declared_text()
                           ? read_texts(rows, store.row_bytes, column, block)
                           : read_numbers(rows, store.row_bytes, column, block);
  }
}

Cells ArrayFile::read_texts(std::string_view rows, size_t row_bytes, const ArrayColumn& column,
                            Block& block) const {
  const bool is_bytes = column.type.kind == ElementKind::kBytes;
  const char* utf32 = column.type.is_big_endian ? "UTF-32BE" : "UTF-32LE";
  Decoder decoder(is_bytes ? encoding_ : utf32);
  Cells cells;
  for (size_t row = 0; row < block.rows(); ++row) {
    std::string_view bytes = rows.substr(row * row_bytes + column.offset, column.type.bytes);
    if (is_bytes) bytes = bytes.substr(0, bytes.find('\0'));
    while (bytes.ends_with(std::string_view("\0\0\0\0", 4))) bytes.remove_suffix(4);
    std::optional<std::string> text = decoder.decode(bytes);
    if (!text && !is_bytes) refuse("{}: this is not valid Unicode.", location(block, row));
    if (!text) decoder.refuse_bytes(location(block, row));
    cells.texts.push_back(block.hold(std::move(*text)));
  }
  return cells;
}

}  // namespace lockstep::io
