// A back end's sampler for some targets. Host code only.
#pragma once

#include <functional>
#include <span>

#include "kernels/common/hmc/chain.hpp"

namespace lockstep::kernels {

// Runs the jobs side by side, starting them in their order, and returns when all are done.
using RunChains = std::function<void(std::span<const ChainJob>)>;

}  // namespace lockstep::kernels
