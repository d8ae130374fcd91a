#pragma once

#include <cuda_runtime_api.h>

#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::kernels {

std::unique_ptr<MlpKernels> make_cuda_mlp_kernels(Device& device, const cudaDeviceProp& properties,
                                                  const MlpProblem& problem, int threads);

// As Device::train_mlps, for kernels that the function above made.
void train_cuda_mlps(std::span<const MlpShare> shares, const StopSignal& stop);

}  // namespace lockstep::kernels
