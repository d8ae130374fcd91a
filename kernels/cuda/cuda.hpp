// The CUDA back end, without any CUDA header. A build without the toolkit links absent.cpp.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::kernels {

struct GpuSurvey {
  int count;
  std::string why_none;
};

GpuSurvey survey_gpus();

// Throws std::runtime_error if that GPU cannot be used.
// `threads` of the host gather streamed events.
std::unique_ptr<Device> make_cuda_device(int index, int threads);

}  // namespace lockstep::kernels
