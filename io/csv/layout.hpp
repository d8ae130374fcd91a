// Where a delimited file's table starts, and what its columns are called.
#pragma once

#include "io/csv/sample.hpp"

namespace lockstep {

struct CsvLayout {
  char delimiter = ',';
  char decimal = '.';
  Names names;
  bool has_header = false;
  bool has_odd_header = false;       // one that looks like a row
  bool ends_with_delimiter = false;  // each row, which so has one more cell, an empty one
  size_t first_line = 0;             // of the header, or else of the first row
  size_t title_lines = 0;            // that were found above that
  TextPlace rows_start;

  // A record that holds the `expected` names is a header, whatever else it holds. Throws InputError
  // where the file leaves a doubt.
  static CsvLayout read(const TextFile& file, const ReadOptions& options, const Names& expected);

  // For a record that does not have the table's number of cells.
  [[noreturn]] void refuse_width(const std::string& path, size_t line, size_t cells) const;
};

}  // namespace lockstep
