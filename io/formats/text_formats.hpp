// Tables in JSON: an object of columns, as Stan takes its data, or a list of rows.
#pragma once

#include <memory>

#include "io/table_file.hpp"
#include "io/text_file.hpp"

namespace lockstep {

bool starts_as_json(const TextFile& file);
// Of lists with several lengths, those count that are as long as the `expected` columns.
std::unique_ptr<TableFile> open_json(const TextFile& file, const Names& expected);

}  // namespace lockstep
