// The host's side of fits and mixtures on a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/common/device.hpp"

namespace lockstep::kernels {

std::unique_ptr<FitKernels> make_cuda_fit_kernels(Device& device, const cudaDeviceProp& properties,
                                                  const Formula& formula);

void fit_cuda_mixtures(Device& device, const cudaDeviceProp& properties,
                       std::span<const MixtureJob> jobs, const StopSignal& stop);

}  // namespace lockstep::kernels
