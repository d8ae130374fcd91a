// This file reads a table whose cells lie at regular offsets in binary files.
#pragma once

#include "io/file_bytes.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {

struct ElementType {
  // kBytes is encoded text, and kCodePoints is UTF-32. Both are padded with zeros.
  enum class Kind { kFloat, kSigned, kUnsigned, kTime, kBytes, kCodePoints };

  Kind kind;
  size_t bytes;
  bool is_big_endian = false;
  double ticks_per_day = 1;  // A time counts ticks from the start of 1970.
};

// Locates rows of one size that follow each other in a file.
struct RowStore {
  FileBytes bytes;
  size_t offset, row_bytes;
};

struct ArrayColumn {
  FileColumn column;
  size_t store;
  size_t offset;  // This counts bytes from the start of its row.
  ElementType type;
};

// Each RowStore holds some of the columns, for all the rows.
struct ArrayLayout {
  size_t rows = 0;
  std::vector<RowStore> stores;
  std::vector<ArrayColumn> columns;
  FileHints hints;
  bool is_positional = false;

  // Puts the other's columns after these.
  void join(ArrayLayout other);
};

class ArrayFile final : public IndexedFile {
 public:
  ArrayFile(const std::string& path, ArrayLayout layout, const ReadOptions& options);

 private:
  void read_cells(size_t first, std::span<const size_t> positions, Block& block) const override;
  Cells read_texts(std::string_view rows, size_t row_bytes, const ArrayColumn& column,
                   Block& block) const;

  ArrayLayout layout_;
  std::optional<std::string> encoding_;
};

// Reads an unsigned integer of up to eight bytes.
uint64_t unsigned_from(std::string_view bytes, bool is_big_endian = false);

}  // namespace lockstep::io
