// These are the tensor-core kernels for networks of any shape.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels::cuda {

MlpKernel tensor_core_kernel(TensorCoreKind kind) {
  using enum TensorCoreKind;
  if (kind == kChained) return chained_kernel();
  return ptx::entry(kind == kShortChunks ? train_on_tensor_cores<kShortChunks>
                                         : train_on_tensor_cores<kWholeChunks>);
}

}  // namespace lockstep::kernels::cuda
