#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

// Fits the preprocessing, and copies the training and validation events to the device.
std::unique_ptr<Engine> make_engine(Events events, kernels::Device& device,
                                    const EngineOptions& options);

}  // namespace lockstep::mlp
