// The engine runs chains on any back end through this function type. It is host code.
#pragma once

#include <functional>
#include <span>

#include "kernels/common/hmc/chain.hpp"

namespace lockstep::kernels {

// Runs the jobs side by side, starting them in their order, and returns when all are done.
using RunChains = std::function<void(std::span<const ChainJob>)>;

}  // namespace lockstep::kernels
