#pragma once

#include "engine/families/gmm/device_dataset.hpp"

namespace lockstep::gmm {

// Of the device, for all of a trial's restarts.
size_t bytes_of(const Workshop& workshop, const Config& config);

// Each restart is a member. A trial is the likeliest of its restarts that has not collapsed.
std::unique_ptr<Population> make_population(const Workshop& workshop,
                                            std::span<const Candidate> candidates);

}  // namespace lockstep::gmm
