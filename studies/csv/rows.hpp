// Reads chosen columns from one or more CSV files into one table.
#pragma once

#include "base/error.hpp"
#include "studies/csv/column_builder.hpp"
#include "studies/csv/csv_file.hpp"

namespace lockstep {

// Where each row came from.
struct RowOrigins {
  Names files;
  std::vector<size_t> file_ends;  // the row after each file's last
  std::vector<size_t> lines;

  // Such as: events.csv, line 12, column "pt"
  std::string place(size_t row, std::string_view column) const;
};

struct Rows {
  Table table;  // a column for each request, in their order
  RowOrigins origins;
};

// Columns are matched by name in each file.
Rows read_rows(std::span<const CsvFile> files, std::vector<ColumnRequest> requests,
               const CsvOptions& options, const Warn& warn);

}  // namespace lockstep
