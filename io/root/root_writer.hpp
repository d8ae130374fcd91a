// This file writes a table as a ROOT file.
#pragma once

#include "base/table/table.hpp"

namespace lockstep::io {

// Returns the bytes of a file with a TTree called lockstep, which has an entry for each row. Text
// that is all numbers becomes numbers. `shown` names the file in errors.
std::string as_root_file(const Table& table, const std::string& shown);

}  // namespace lockstep::io
