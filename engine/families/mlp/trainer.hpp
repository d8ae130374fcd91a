#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

// Fits the preprocessing, and copies the training and validation events to the device.
std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options);

}  // namespace lockstep::mlp
