// This file defines tables of named columns, which readers return and models predict.
#pragma once

#include <cmath>
#include <span>

#include "base/table/numbers.hpp"
#include "base/text/text.hpp"

namespace lockstep::inline base {

struct Column {
  static constexpr int kMissing = -1;

  // It says what the texts stand for, to an output that has types.
  enum class TextKind : uint8_t { kUnknown, kWords, kNumbers, kBooleans };

  std::string name;
  bool is_text = false;
  bool is_date = false;    // The numbers of a date are days from the start of 1970.
  Numbers numbers;         // NaN marks a missing value.
  std::vector<int> codes;  // Text is stored as indices into `levels`, or kMissing.
  Names levels;
  TextKind text_kind = TextKind::kUnknown;

  size_t size() const { return is_text ? codes.size() : numbers.size(); }
  bool is_missing(size_t row) const;
  size_t count_missing() const;
  // Returns whether it has more than two distinct finite numbers.
  bool has_three_numbers() const;
  // Returns an empty string for a missing value.
  std::string text(size_t row) const;
  Column select(std::span<const size_t> rows) const;
  // This leaves out unused levels if they outnumber the rows, so that its work follows the rows.
  Column select_compactly(std::span<const size_t> rows) const;
  // Returns a helper that frees pages during a last read, from the first row on.
  PageReleaser page_releaser() { return is_text ? PageReleaser(codes) : numbers.page_releaser(); }
};

// Holds the minimum and maximum of the finite values. If there are none, low > high.
struct Extent {
  double low, high;
};
template <class Values>
Extent extent_of(const Values& values) {
  Extent extent{HUGE_VAL, -HUGE_VAL};
  for (const double value : values) {
    if (std::isfinite(value)) extent = {std::min(extent.low, value), std::max(extent.high, value)};
  }
  return extent;
}

struct Table {
  std::vector<Column> columns;

  size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }
  // Throws InputError if there is no such column.
  const Column& column(std::string_view name) const;
  Table select(std::span<const size_t> rows) const;
  // See Column::select_compactly. The result cannot be appended to the table.
  Table select_compactly(std::span<const size_t> rows) const;
  // Adds the rows of a table with the same columns and levels, or with no columns.
  void append(const Table& more);
  std::vector<PageReleaser> page_releasers();
};

}  // namespace lockstep::inline base
