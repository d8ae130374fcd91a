// The tensor-core kernel for narrow networks.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels {

MlpKernel chained_kernel() { return ptx::entry(train_on_tiles<TileKind::kChained>); }

}  // namespace lockstep::kernels
