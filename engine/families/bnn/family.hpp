// The bnn family samples Bayesian neural networks by Hamiltonian Monte Carlo.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::engine::bnn {

FamilyEntry entry();

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options);

}  // namespace lockstep::engine::bnn
