// This file is the boundary between host code and the kernel that encodes rows.
#pragma once

#include "kernels/common/encoding/rules.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

Kernel<EncodingJob> encoding_kernel();

}  // namespace lockstep::kernels::cuda
