// Finds the columns that tell the target all by themselves.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep {

// Those in whose order neighbouring rows differ in their target a fiftieth as much as rows at
// random do, or less. This sees steps and curves, as a correlation would not.
Names leaking_columns(const Target& target, const Sample& train);

}  // namespace lockstep
