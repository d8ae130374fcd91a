// This file opens GPUs, and includes no CUDA header. A build without the toolkit links absent.cpp.
#pragma once

#include <unistd.h>

#include "kernels/common/device.hpp"

namespace lockstep::kernels::cuda {

struct GpuQuery {
  int count;
  std::string why_none;
  bool has_unusable = false;  // This is true if the machine has a GPU all the same.
};

GpuQuery query_gpus();

struct GpuIdentity {
  std::string name, uuid;
  size_t memory = 0;
};

// The index must be below the count of GPUs.
GpuIdentity identify_gpu(int index);

// Returns whether NVIDIA's kernel module has made a device file for this machine's GPUs.
inline bool has_gpu_device_file() { return access("/dev/nvidiactl", F_OK) == 0; }

// With these, one GPU takes the paths of another. A 0 leaves the GPU's own limit.
struct GpuLimits {
  int shared_bytes = 0;       // A block can have this much shared memory.
  double launch_seconds = 0;  // A launch should end within this time.
};

// Throws std::runtime_error if that GPU cannot be used. The host `threads` gather streamed events.
std::unique_ptr<Device> make_cuda_device(int index, int threads, const GpuLimits& limits = {});

}  // namespace lockstep::kernels::cuda
