// This kernel looks up quantiles, with a thread for each number.
#pragma once

#include "kernels/common/metrics/quantiles.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

Kernel<LookUpJob> look_up_kernel();

}  // namespace lockstep::kernels::cuda
