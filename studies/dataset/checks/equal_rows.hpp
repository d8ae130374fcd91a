// This file finds the rows of a table that are equal in every cell.
#pragma once

#include <cstdint>
#include <vector>

#include "base/table/table.hpp"

namespace lockstep {

// This holds for each row the first row that equals it, which may be the row itself.
using FirstRows = std::vector<uint32_t>;

// Rows are compared by a 64-bit hash, so time and memory are linear in the table's size.
FirstRows first_equal_rows(const Table& table);

// Returns a number that is the same for equal cells. A missing cell is below all others.
inline double cell_key(const Column& column, size_t row) {
  if (column.is_text) return column.codes[row];
  const double number = column.numbers[row];
  return std::isnan(number) ? -HUGE_VAL : number + 0.0;  // Adding 0 turns -0 into 0.
}

}  // namespace lockstep
