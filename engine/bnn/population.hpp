// Groups of chains, one for each candidate.
#pragma once

#include "engine/bnn/workshop.hpp"

namespace lockstep::bnn {

std::unique_ptr<Population> make_population(Workshop& workshop,
                                            std::span<const Candidate> candidates);

}  // namespace lockstep::bnn
