// This file finds out whether a regression's target is an amount or a count.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::studies {

// Returns the objective that suits a target whose predictions must be positive, or nothing for any
// other. The training events decide, unless another event is negative.
std::optional<std::string> objective_of_positive_target(const engine::Events& events);

}  // namespace lockstep::studies
