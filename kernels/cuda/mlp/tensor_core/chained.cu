// These are the tensor-core kernels for narrow networks. They have their own file to compile in
// parallel.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels::cuda {

MlpKernel chained_kernel(bool is_plain) {
  using enum TensorCoreKind;
  return ptx::entry(is_plain ? train_on_tensor_cores<kChained, true>
                             : train_on_tensor_cores<kChained>);
}

}  // namespace lockstep::kernels::cuda
