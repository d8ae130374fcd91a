// The header of a NumPy array: a Python dictionary with its type, order and shape.
#pragma once

#include "io/formats/array_file.hpp"

namespace lockstep {

constexpr std::string_view kNpySignature = "\x93NUMPY";

struct NpyHeader {
  struct Field {
    std::string name;                 // empty for the whole element, and for padding
    std::optional<ElementType> type;  // none if it cannot be read
    std::string spelling;
    size_t bytes;
    std::vector<size_t> shape;
  };

  std::vector<Field> fields;
  bool has_records = false;
  bool is_fortran_order = false;
  std::vector<size_t> shape;
  size_t bytes = 0;  // its own

  // Of an array that starts at this offset. Errors name it as `shown`.
  static NpyHeader read(const FileBytes& file, size_t offset, const std::string& shown);
};

}  // namespace lockstep
