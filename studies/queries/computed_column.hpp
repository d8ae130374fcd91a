#pragma once

#include "base/table/table.hpp"

namespace lockstep {

// Returns a column of the trials, or an expression over them. An InputError starts with `flag`.
Column computed_column(const Table& trials, const std::string& text, std::string_view flag);

}  // namespace lockstep
