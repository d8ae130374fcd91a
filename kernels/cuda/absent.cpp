#include <stdexcept>

#include "kernels/cuda/device.hpp"
#include "kernels/cuda/encoding/encode_rows.hpp"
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

size_t encoding_bytes(const EncodingJob& /*job*/) { return 0; }

void encode_rows(Device& /*device*/, GrowableBuffer& /*scratch*/, const EncodingJob& /*job*/) {
  throw std::runtime_error(query_gpus().why_none);
}

std::unique_ptr<MlpPredictor> make_mlp_predictor(Device& /*device*/,
                                                 std::span<const HostNetwork> /*networks*/) {
  return nullptr;
}

}  // namespace lockstep::kernels::cuda
