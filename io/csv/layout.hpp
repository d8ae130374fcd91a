// This file finds where a delimited file's table starts, and what its columns are called.
#pragma once

#include "io/columns/cell.hpp"
#include "io/csv/sample.hpp"
#include "io/csv/scanner.hpp"

namespace lockstep::io {

struct CsvLayout {
  char delimiter = ',';
  NumberFormat number_format;
  Names names;
  bool has_header = false;
  bool has_odd_header = false;       // The header looks like a row.
  bool ends_with_delimiter = false;  // If it is set, each row has one more cell, which is empty.
  size_t first_line = 0;             // The header, or else the first row, is on this line.
  size_t title_lines = 0;            // So many titles were found above it.
  TextPosition rows_start;
  CsvScanner::RowTest is_hashed_row;  // It tells a row that starts with "# " from a comment.

  // A record that holds the `expected` names is a header, whatever else it holds. Throws InputError
  // if the layout is ambiguous.
  static CsvLayout read(const TextFile& file, const ReadOptions& options, const Names& expected);

  // Throws InputError for a record that does not have the table's number of cells.
  [[noreturn]] void refuse_width(const std::string& path, size_t line, size_t cells) const;
};

}  // namespace lockstep::io
