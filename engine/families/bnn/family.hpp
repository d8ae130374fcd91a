// The bnn family samples Bayesian neural networks by Hamiltonian Monte Carlo.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::engine::bnn {

FamilyEntry entry();

// Returns the keys of one trial that tunes itself.
Json lone_trial_keys(const Events& events, const TuneOptions& options);
// Returns the keys of a search and its final fit.
Json search_keys(const Events& events, const TuneOptions& options);

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options);

}  // namespace lockstep::engine::bnn
