// Reads chosen columns from one or more files into one table.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "io/columns/column_builder.hpp"
#include "io/columns/row_origins.hpp"
#include "io/table_file.hpp"

namespace lockstep {

struct RowSource {
  std::shared_ptr<const TableFile> file;
  Names cuts;  // expressions that must all hold of a row
};

struct Rows {
  Table table;  // a column for each request, in their order
  RowOrigins origins;
};

// Columns are matched by name in each file.
Rows read_rows(std::span<const RowSource> sources, std::vector<ColumnRequest> requests,
               const ReadOptions& options, const Warn& warn);

}  // namespace lockstep
