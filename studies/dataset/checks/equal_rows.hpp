// Which rows of a table are equal in every cell.
#pragma once

#include <cstdint>
#include <vector>

#include "base/table/table.hpp"

namespace lockstep {

// For each row, the first row that equals it, which may be itself.
using FirstRows = std::vector<uint32_t>;

// By a hash of 64 bits, in time and memory that grow as the table does.
FirstRows first_equal_rows(const Table& table);

// A cell as a number, which is the same for equal cells. A missing one is below all others.
inline double cell_key(const Column& column, size_t row) {
  if (column.is_text) return column.codes[row];
  const double number = column.numbers[row];
  return std::isnan(number) ? -HUGE_VAL : number + 0.0;  // which turns -0 into 0
}

}  // namespace lockstep
