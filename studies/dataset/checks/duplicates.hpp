// This file tells copies of a row, which oversampling or a careless join makes, from rows that are
// equal by chance. A model can recognise a copy, so a score on one measures its memory.
#pragma once

#include "engine/data/events.hpp"
#include "studies/config/data_section.hpp"
#include "studies/dataset/checks/equal_rows.hpp"

namespace lockstep {

// Returns for each row the first row that it is a copy of, or itself. The result is empty if there
// are no copies. `equal` is what first_equal_rows gives for the features.
FirstRows find_copies(const Sample& rows, FirstRows equal, Copies rule);

// Returns whether nearly all copies have the target of their original. If they do not, they are
// repeated measurements of the same subjects.
bool share_targets(const Sample& rows, const FirstRows& originals);

}  // namespace lockstep
