// Groups of chains, one for each candidate.
#pragma once

#include "engine/families/bnn/device_dataset.hpp"
#include "engine/families/bnn/model.hpp"

namespace lockstep::bnn {

// With a `best` model, the population is the final fit, whose chains go on from that model's.
std::unique_ptr<Population> make_population(Workshop& workshop,
                                            std::span<const Candidate> candidates,
                                            const BnnModel* best);

}  // namespace lockstep::bnn
