// This file reads chosen columns from one or more files into one table.
#pragma once

#include "io/columns/column_builder.hpp"
#include "io/columns/row_origins.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {

struct RowSource {
  std::shared_ptr<const TableFile> file;
  Names cuts;  // A row is kept if all these expressions hold.
};

struct Rows {
  Table table;  // It has a column for each request, in their order.
  RowOrigins origins;
  // It has those columns, but for verbatim ones, and those that their expressions needed a type
  // for.
  Schema types;
};

// Matches the columns by name in each file.
Rows read_rows(std::span<const RowSource> sources, const std::vector<ColumnRequest>& requests,
               const ReadOptions& options, const Warn& warn);

}  // namespace lockstep::io
