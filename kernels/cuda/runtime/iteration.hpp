// Likelihood fits and mixtures both iterate from the host, with two launches for each step. This
// header has what their launchers share.
#pragma once

#include <vector>

#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

constexpr int kStepsPerPoll = 8;

template <class Argument>
void require_shared_bytes(Kernel<Argument> kernel, const cudaDeviceProp& gpu, int bytes,
                          const std::string& what) {
  if (bytes > max_shared_bytes(gpu)) {
    throw std::runtime_error(what + " is too large for the shared memory of " + gpu.name +
                             ". Use --device cpu.");
  }
  allow_shared_bytes(kernel, max_shared_bytes(gpu));
}

// The jobs' progress lies side by side in one allocation, so one copy fetches it all.
template <class Progress>
std::vector<Progress> fetch_progress(Device& device, const Progress* first, size_t count) {
  std::vector<Progress> all(count);
  device.download(all.data(), first, count * sizeof(Progress));
  return all;
}

}  // namespace lockstep::kernels::cuda
