// Likelihood fits and mixtures both iterate from the host, with two launches for each step. This
// header has what their launchers share.
#pragma once

#include <vector>

#include "kernels/cuda/runtime/block_limits.hpp"
#include "kernels/cuda/runtime/kernel.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {

constexpr int kRoundsBetweenLooks = 8;

inline int most_shared_bytes(const cudaDeviceProp& properties) {
  return static_cast<int>(properties.sharedMemPerBlockOptin) - kStaticSharedBytes;
}

template <class Argument>
void allow_shared_bytes(Kernel<Argument> kernel, const cudaDeviceProp& properties, int bytes,
                        const char* whose) {
  const int most = most_shared_bytes(properties);
  if (bytes > most) {
    throw std::runtime_error(std::string(whose) + " is too large for the shared memory of " +
                             properties.name + ". Use --device cpu.");
  }
  check(cudaFuncSetAttribute(address_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, most),
        "reserving shared memory");
}

// The jobs' progress lies side by side in one allocation, so one copy fetches it all.
template <class Progress>
std::vector<Progress> fetch_progress(Device& device, const Progress* first, size_t count) {
  std::vector<Progress> all(count);
  device.download(all.data(), first, count * sizeof(Progress));
  return all;
}

}  // namespace lockstep::kernels
