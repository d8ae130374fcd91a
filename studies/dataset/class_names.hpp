// This file reconciles class names that differ only in case or spacing.
#pragma once

#include "base/error.hpp"
#include "base/table/table.hpp"

namespace lockstep {

// Returns the name in lower case and without blanks.
std::string plain_spelling(std::string_view name);

// Gives all texts with one plain spelling their commonest form, and warns of that.
void merge_spellings(Column& column, const Warn& warn);

}  // namespace lockstep
