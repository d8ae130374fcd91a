// The gmm family fits Gaussian mixtures by expectation maximisation.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::engine::gmm {

FamilyEntry entry();

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options);

}  // namespace lockstep::engine::gmm
