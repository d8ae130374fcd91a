// Named columns of numbers or text: what readers give, and what models predict.
#pragma once

#include <cmath>
#include <span>

#include "base/table/numbers.hpp"
#include "base/text/text.hpp"

namespace lockstep {

struct Column {
  static constexpr int kMissing = -1;

  std::string name;
  bool is_text = false;
  bool is_date = false;    // whose numbers are days from the start of 1970
  Numbers numbers;         // NaN where missing
  std::vector<int> codes;  // of text: indices into `levels`, or kMissing
  Names levels;

  size_t size() const { return is_text ? codes.size() : numbers.size(); }
  bool is_missing(size_t row) const;
  size_t count_missing() const;
  // Empty where missing.
  std::string text(size_t row) const;
  Column select(std::span<const size_t> rows) const;
  // For a column that is read once more, from the top.
  Drain drain() { return is_text ? Drain(codes) : numbers.drain(); }
};

// Of the values that are not NaN. If there are none, low is above high.
struct Extent {
  double low, high;
};
template <class Values>
Extent extent_of(const Values& values) {
  Extent extent{HUGE_VAL, -HUGE_VAL};
  for (const double value : values) {
    extent = {std::min(extent.low, value), std::max(extent.high, value)};  // these skip a NaN
  }
  return extent;
}

struct Table {
  std::vector<Column> columns;

  size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }
  // Throws InputError if there is none.
  const Column& column(std::string_view name) const;
  Table select(std::span<const size_t> rows) const;
  // Adds the rows of a table with the same columns and levels, or with no columns.
  void append(const Table& more);
};

}  // namespace lockstep
