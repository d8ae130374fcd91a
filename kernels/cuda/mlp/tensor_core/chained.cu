// This is the tensor-core kernel for narrow networks. It has its own file to compile in parallel.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels::cuda {

MlpKernel chained_kernel() { return ptx::entry(train_on_tensor_cores<TensorCoreKind::kChained>); }

}  // namespace lockstep::kernels::cuda
