// This kernel trains networks of any size a layer at a time, in tiles that any block can take.
#include "kernels/cuda/mlp/layerwise/chunk.cuh"
#include "kernels/cuda/mlp/layerwise/job_loop.cuh"

namespace lockstep::kernels::cuda {
namespace layerwise {
namespace {

template <class T>
struct Tiled {
  using Operand = T;
  static constexpr bool kIsFused = false;

  __device__ static void plan() { list_tasks<T>(); }
  __device__ __forceinline__ static void run_chunk() { run_tasks<T>(); }
};

}  // namespace
}  // namespace layerwise

Kernel<LayerwiseLaunch> layerwise_kernel(LayerwiseKind kind) {
  using layerwise::Half, layerwise::Tiled, layerwise::train;
  if (kind == LayerwiseKind::kFused) return fused_kernel();
  return ptx::entry(kind == LayerwiseKind::kTiled ? train<Tiled<Half>> : train<Tiled<float>>);
}

}  // namespace lockstep::kernels::cuda
