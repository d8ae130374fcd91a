// Which of a file's named arrays make a table.
#pragma once

#include <span>

#include "base/text/text.hpp"

namespace lockstep {

struct ArrayLength {
  std::string name;
  size_t rows;
};

// The one that all have or else, of several, that of the `expected` columns. Those of an array with
// more dimensions are NAME_0, NAME_1, ... Throws InputError if that does not settle it.
size_t choose_length(std::span<const ArrayLength> arrays, const Names& expected,
                     const std::string& path);

}  // namespace lockstep
