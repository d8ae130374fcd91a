#include <stdexcept>

#include "kernels/cuda/device.hpp"
#include "kernels/cuda/mlp/predictor.hpp"

namespace lockstep::kernels::cuda {

GpuQuery query_gpus() {
  return {0, "this lockstep was built without the CUDA toolkit", has_gpu_device_file()};
}

GpuIdentity identify_gpu(int /*index*/) { return {}; }

std::unique_ptr<Device> make_cuda_device(int /*index*/, int /*threads*/,
                                         const GpuLimits& /*limits*/) {
  throw std::runtime_error(query_gpus().why_none);
}

std::unique_ptr<MlpPredictor> make_mlp_predictor(Device& /*device*/,
                                                 std::span<const HostNetwork> /*networks*/) {
  return nullptr;
}

}  // namespace lockstep::kernels::cuda
