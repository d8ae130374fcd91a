// The space that `lockstep tune` searches.
#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

// Returns the keys of a TuneSpace.
Json tune_space(const Events& events, const TuneOptions& options);

}  // namespace lockstep::mlp
