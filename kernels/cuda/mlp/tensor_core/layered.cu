// These are the tensor-core kernels for networks of any shape.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels::cuda {

MlpKernel tensor_core_kernel(const TensorCorePlan& plan) {
  using enum TensorCoreKind;
  if (plan.kind == kChained) return chained_kernel(plan.is_plain);
  return ptx::entry(plan.kind == kShortChunks ? train_on_tensor_cores<kShortChunks>
                                              : train_on_tensor_cores<kWholeChunks>);
}

}  // namespace lockstep::kernels::cuda
