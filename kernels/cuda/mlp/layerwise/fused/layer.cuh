// A block keeps what a step needs of each fused layer in shared memory, ready to use.
#pragma once

#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

struct alignas(16) FusedLayer {
  TileMatrix weights, values, deltas;  // The values are its inputs.
  const float* biases;
  float2* bias_sums;  // These are among the vectors' sums.
  int down, across;   // It has so many patches of inputs, and of units.
  int bias_strips, first_band;

  __device__ static const FusedLayer& at(int l) { return shared_at<FusedLayer>(0)[l]; }
};

__device__ __forceinline__ void write_fused_layer(int l) {
  const State<Half>& state = State<Half>::own();
  const int tiles = state.layout.trained_rows / kTileSide;
  shared_at<FusedLayer>(0)[l] = {state.weight_tiles(l),
                                 {state.array<Fragment>(state.layout.layers[l].inputs), tiles},
                                 {state.array<Fragment>(state.layout.layers[l].deltas), tiles},
                                 state.parameters() + state.layer(l).biases(),
                                 reinterpret_cast<float2*>(state.vector_sums(l, {})),
                                 patches_in(state.layer(l).inputs),
                                 patches_in(state.layer(l).outputs),
                                 strips_of(state.layer(l).outputs),
                                 FusedPlan::bands_before(state.job.shape, l)};
}

}  // namespace lockstep::kernels::cuda::layerwise
