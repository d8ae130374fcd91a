// This file reads a table that a command names, outside any study.
#pragma once

#include "base/error.hpp"
#include "base/table/table.hpp"
#include "io/open.hpp"

namespace lockstep::studies {

// `address` is FILE or FILE:TREE. The overrides are KEY=VALUE, and may change the options.
std::shared_ptr<const io::TableFile> open_with_overrides(const std::string& address,
                                                         const Names& overrides,
                                                         io::ReadOptions& options,
                                                         const Names& expected);

struct ConvertRequest {
  std::string data;
  Names columns;  // These may be expressions. The default is every scalar column.
  Names cuts;
  Names overrides;
};

// Returns the values that a study would read.
Table read_for_converting(const ConvertRequest& request, const Warn& warn);

}  // namespace lockstep::studies
