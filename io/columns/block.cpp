#include "io/columns/block.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lockstep::io {

Cells Cells::select(std::span<const size_t> rows) const {
  Cells chosen;
  for (const size_t row : rows) {
    if (is_array()) {
      chosen.numbers.insert(chosen.numbers.end(), numbers.data() + start_of(row),
                            numbers.data() + ends[row]);
      chosen.ends.push_back(chosen.numbers.size());
    } else if (texts.empty()) {
      chosen.numbers.push_back(numbers[row]);
    } else {
      chosen.texts.push_back(texts[row]);
      if (is_quoted(row)) chosen.mark_last_quoted();
    }
  }
  return chosen;
}

Cells Block::of_integers(std::span<const uint64_t> bits, bool is_signed) {
  Cells cells;
  cells.numbers.reserve(bits.size());
  for (const uint64_t one : bits) {
    cells.numbers.push_back(is_signed ? static_cast<double>(static_cast<int64_t>(one))
                                      : static_cast<double>(one));
  }
  if (std::ranges::all_of(cells.numbers, [](double x) { return std::abs(x) < 0x1p53; })) {
    return cells;
  }
  cells = {};
  for (const uint64_t one : bits) {
    cells.texts.push_back(
        hold(is_signed ? std::to_string(static_cast<int64_t>(one)) : std::to_string(one)));
  }
  return cells;
}

void Block::number_rows(size_t first, size_t count) {
  row_ids.resize(count);
  std::iota(row_ids.begin(), row_ids.end(), first);
}

void Block::keep(std::span<const size_t> rows) {
  if (rows.size() == row_ids.size()) return;
  for (Cells& cells : columns) cells = cells.select(rows);
  for (size_t i = 0; i < rows.size(); ++i) row_ids[i] = row_ids[rows[i]];
  row_ids.resize(rows.size());
}

}  // namespace lockstep::io
