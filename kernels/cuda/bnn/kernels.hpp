// Bayesian networks on a GPU: which kernel samples which, in what memory, on how many blocks.
#pragma once

#include "kernels/common/bnn/kernels.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {

std::unique_ptr<BnnKernels> make_cuda_bnn_kernels(Device& device, const cudaDeviceProp& properties,
                                                  const BnnEvents& events, bool mixed_precision);

}  // namespace lockstep::kernels
