// Groups of chains, one for each candidate.
#pragma once

#include "engine/families/bnn/device_dataset.hpp"

namespace lockstep::bnn {

std::unique_ptr<Population> make_population(Workshop& workshop,
                                            std::span<const Candidate> candidates);

}  // namespace lockstep::bnn
