// This file is the boundary between host code and the kernel of ensemble selection.
#pragma once

#include "kernels/common/ensemble/selection.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

struct SelectionLaunch {
  SelectionStep step;
  float* losses;  // [subset][candidate]; each has a block.
};

Kernel<SelectionLaunch> selection_kernel();

}  // namespace lockstep::kernels::cuda
