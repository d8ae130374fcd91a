// This file finds the columns that leak the target by themselves.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep {

// A column leaks if, with the rows sorted by it, neighbours differ in their targets at most 2% as
// much as random pairs do. Unlike a correlation, this sees steps and curves.
Names leaking_columns(const Target& target, const Sample& train);

}  // namespace lockstep
