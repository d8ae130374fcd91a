// This file tells copies of a row, which oversampling or a careless join makes, from rows that are
// equal by chance. A model can recognise a copy, so a score on one measures its memory.
#pragma once

#include "engine/data/events.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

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

// Returns for each row the first row that it is a copy of, or itself. The result is empty if there
// are no copies. `equal` is what first_equal_rows gives for the features.
FirstRows find_copies(const engine::Sample& rows, FirstRows equal, Copies rule);
size_t count_copies(const FirstRows& originals);

// Returns whether nearly all copies have the target of their original. If they do not, they are
// repeated measurements of the same subjects.
bool share_targets(const engine::Sample& rows, const FirstRows& originals);

}  // namespace lockstep::studies
