// This file makes one pass over the blocks of some files. Only a few are in memory at a time.
#pragma once

#include "io/columns/rows.hpp"

namespace lockstep::io {

// A column without a schema is surveyed.
struct ColumnTask {
  const ColumnRequest* request;
  std::optional<ColumnSchema> schema;
};

struct TablePass {
  std::vector<ColumnBuilder> builders;  // There is one for each task.
  RowOrigins origins;
  Names warnings;

  // Throws the error, if there is one, with its cell's place.
  void refuse_cell(const ColumnRequest& request,
                   const std::optional<ColumnBuilder::CellError>& error) const;
};

// The options and the requests must outlive the result.
TablePass read_pass(std::span<const RowSource> sources, std::span<const ColumnTask> tasks,
                    const ReadOptions& options);

}  // namespace lockstep::io
