#pragma once

#include "engine/family.hpp"

namespace lockstep::gmm {

std::unique_ptr<Engine> make_engine(Events events, kernels::Device& device,
                                    const EngineOptions& options);

}  // namespace lockstep::gmm
