// The tensor-core kernels for narrow networks.
#include "kernels/cuda/tile_network.cuh"

namespace lockstep::kernels {

MlpKernel chained_kernel(TileKind kind) {
  return ptx::entry(kind == kChained ? train_on_tiles<kChained> : train_on_tiles<kSmallChained>);
}

}  // namespace lockstep::kernels
