// The gmm family fits Gaussian mixtures by expectation maximisation.
#pragma once

#include "engine/families/gmm/bounds.hpp"
#include "engine/registry.hpp"

namespace lockstep::engine::gmm {

FamilyEntry entry();

std::unique_ptr<Trainer> make_trainer(Events events, std::vector<Bounds> bounds,
                                      kernels::Device& device, const TrainerOptions& options);

}  // namespace lockstep::engine::gmm
