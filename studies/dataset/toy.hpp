// This file generates the toy events of the examples and tests.
#pragma once

#include "base/table/table.hpp"

namespace lockstep::studies {

// Returns weighted events, half signal and half background: a boosted resonance that decays into
// two particles, over a falling continuum. The classes differ mostly in the pair's invariant mass,
// which no single column shows. Event i depends on the seed and on i alone.
Table generate_toy_events(size_t count, uint64_t seed);

}  // namespace lockstep::studies
