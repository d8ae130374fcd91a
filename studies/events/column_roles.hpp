// Which of a file's columns are the targets, the weight and the features.
#pragma once

#include "studies/csv/csv_file.hpp"
#include "studies/file/data_section.hpp"

namespace lockstep {

struct ColumnRoles {
  Names targets, features, categorical;
  std::optional<std::string> weight, split;
};

// The columns that the study gives by name, which a header must therefore hold.
Names named_columns(const DataSpec& spec);

// Positions, and the default of "all other columns", refer to the first file.
ColumnRoles assign_roles(const DataSpec& spec, std::span<const CsvFile> files, const Warn& warn);

}  // namespace lockstep
