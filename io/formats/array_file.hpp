// A table whose cells lie at regular places in binary files.
#pragma once

#include "io/file_bytes.hpp"
#include "io/table_file.hpp"

namespace lockstep {

struct ElementType {
  // kBytes are UTF-8 or Latin-1, and kCodePoints UTF-32. Both are padded with zeros.
  enum class Kind { kFloat, kSigned, kUnsigned, kTime, kBytes, kCodePoints };

  Kind kind;
  size_t bytes;
  bool is_big_endian = false;
  double ticks_of_day = 1;  // of a time, which is counted from the start of 1970
};

// Rows of one size, one after another.
struct RowStore {
  FileBytes bytes;
  size_t offset, row_bytes;
};

struct ArrayColumn {
  FileColumn column;
  size_t store;
  size_t offset;  // in its row
  ElementType type;
};

// Every store holds all the rows.
struct ArrayLayout {
  size_t rows = 0;
  std::vector<RowStore> stores;
  std::vector<ArrayColumn> columns;
  FileHints hints;
  bool is_positional = false;

  // Puts the other's columns after these.
  void join(ArrayLayout other);
};

class ArrayFile final : public TableFile {
 public:
  ArrayFile(const std::string& path, ArrayLayout layout, size_t block_bytes);

  std::string row_noun() const override { return "row"; }
  size_t most_rows() const override { return layout_.rows; }
  size_t block_count() const override { return (layout_.rows + block_rows_ - 1) / block_rows_; }
  Block read(size_t index, std::span<const size_t> positions) const override;

 private:
  ArrayLayout layout_;
  size_t block_rows_;
};

// Of up to eight bytes.
uint64_t unsigned_from(std::string_view bytes, bool is_big_endian = false);

}  // namespace lockstep
