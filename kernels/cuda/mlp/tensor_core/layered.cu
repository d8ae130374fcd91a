// The tensor-core kernels for networks of any shape.
#include "kernels/cuda/mlp/tensor_core/network.cuh"

namespace lockstep::kernels {

MlpKernel layered_kernel(TileKind kind) {
  using enum TileKind;
  if (kind == kOffChip) return ptx::entry(train_on_tiles<kOffChip>);
  return ptx::entry(kind == kShortChunks ? train_on_tiles<kShortChunks>
                                         : train_on_tiles<kWholeChunks>);
}

}  // namespace lockstep::kernels
