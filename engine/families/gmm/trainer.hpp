#pragma once

#include "engine/family.hpp"

namespace lockstep::gmm {

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options);

}  // namespace lockstep::gmm
