#include <stdexcept>

#include "kernels/cuda/device.hpp"

namespace lockstep::kernels::cuda {

GpuQuery query_gpus() {
  return {0, "this lockstep was built without the CUDA toolkit", has_gpu_device_file()};
}

std::unique_ptr<Device> make_cuda_device(int /*index*/, int /*threads*/) {
  throw std::runtime_error(query_gpus().why_none);
}

}  // namespace lockstep::kernels::cuda
