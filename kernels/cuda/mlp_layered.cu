// The tensor-core kernels for networks of any shape.
#include "kernels/cuda/tile_network.cuh"

namespace lockstep::kernels {

MlpKernel layered_kernel(TileKind kind) {
  if (kind == kOffChip) return ptx::entry(train_on_tiles<kOffChip>);
  return ptx::entry(kind == kLayered ? train_on_tiles<kLayered> : train_on_tiles<kSmallLayered>);
}

}  // namespace lockstep::kernels
