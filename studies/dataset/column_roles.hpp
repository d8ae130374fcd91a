// This file decides which of a file's columns are the targets, the weight and the features.
#pragma once

#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

// Each is a column's name, or an expression.
struct ColumnRoles {
  Names targets, features, spectators;
  io::Schema types;  // The study gives these.
  std::optional<std::string> weight, split;
  std::string independent_of;  // It is among the spectators, unless it is empty.
};

// Returns the columns that the study gives by name, which a header must therefore hold.
Names named_columns(const DataSpec& spec);

// A flag's list is cut at its commas. This joins the parts again where they make a column's name.
void join_split_names(DataSpec& spec, const io::TableFile& file);

// Positions, and the default of "all other columns", refer to the first file.
ColumnRoles assign_roles(const DataSpec& spec, std::span<const io::RowSource> sources,
                         const Warn& warn);

// Returns the key's text if it is a valid expression over the file. The error names the key.
std::string checked_expression(const Node& key, const io::TableFile& file);

}  // namespace lockstep::studies
