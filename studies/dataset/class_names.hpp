// Class names as people type them.
#pragma once

#include "base/error.hpp"
#include "base/table/table.hpp"

namespace lockstep {

// In lower case and without blanks.
std::string plain_spelling(std::string_view name);

// Gives texts with one plain spelling the commonest of their own, and warns of that.
void merge_spellings(Column& column, const Warn& warn);

}  // namespace lockstep
