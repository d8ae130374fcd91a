// These functions return a table as the bytes of a file. `shown` names that in errors. Text that is
// all numbers becomes numbers, unless it is known to be words, or two spellings would become one.
#pragma once

#include "base/table/table.hpp"

namespace lockstep::io {

// It has a TTree called lockstep, with an entry for each row.
std::string as_root_file(const Table& table, const std::string& shown);
std::string as_parquet_file(const Table& table, const std::string& shown);

}  // namespace lockstep::io
