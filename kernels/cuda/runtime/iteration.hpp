// Likelihood fits and mixtures both iterate from the host, with two launches for each step. This
// header has what their launchers share.
#pragma once

#include <vector>

#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

constexpr int kStepsPerPoll = 8;

// The jobs' progress lies side by side in one allocation, so one copy fetches it all.
template <class Progress>
std::vector<Progress> fetch_progress(Device& device, const Progress* first, size_t count) {
  std::vector<Progress> all(count);
  device.download(all.data(), first, count * sizeof(Progress));
  return all;
}

}  // namespace lockstep::kernels::cuda
