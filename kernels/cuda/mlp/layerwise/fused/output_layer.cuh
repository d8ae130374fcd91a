// A warp finds the gradient of a tile of a fused network's output layer, and applies it.
#pragma once

#include "kernels/cuda/mlp/layerwise/fused/layer.cuh"
#include "kernels/cuda/mlp/layerwise/vectors.cuh"

namespace lockstep::kernels::cuda::layerwise {

__device__ __forceinline__ Accumulator tile_gradient(const Fragment* values,
                                                     const Fragment* deltas) {
  struct Operands {
    Fragment values, deltas;
  };
  Accumulator sums{};
  for_each_loaded<8>(
      State<Half>::own().rows() >> 4,
      [&](int k) {
        return Operands{values[k * kWarpSize], deltas[k * kWarpSize]};
      },
      [&](int /*k*/, const Operands& tiles) { mma(sums, tiles.values, tiles.deltas); });
  return sums;
}

// Its moments stay whole.
__device__ __forceinline__ void update_output_tile(int index) {
  const State<Half>& state = State<Half>::own();
  const int l = state.job.shape.last();
  const MlpLayer layer = state.layer(l);
  const int unit_strip = index >= strips_of(layer.inputs) ? 1 : 0;
  const int input_strip = index - unit_strip * strips_of(layer.inputs);
  const auto input = [&](int j) { return input_strip * kTileSide + lane_index() / 4 * 2 + j; };
  const auto fetch = [&](int j) {
    return VectorState<Half>(layer.offset + lesser(input(j), layer.inputs - 1) * layer.stride() +
                             unit_strip * kTileSide + lane_index() % 4 * 4);
  };
  VectorState<Half> rows[2] = {fetch(0), fetch(1)};
  const FusedLayer& operands = FusedLayer::at(l);
  const Accumulator sums =
      tile_gradient(operands.values.at(input_strip, 0), operands.deltas.at(unit_strip, 0));
  Four moved[2] = {};
  unrolled<2>([&](int j) {
    if (input(j) < layer.inputs) moved[j] = rows[j].move(state.step, row_of_units(sums, j));
  });
  *operands.weights.at(unit_strip, input_strip) = transposed_tile(moved[0], moved[1]);
}

// The first warps take the vectors and the last the tiles. This comes first in an update, so that
// its waits overlap the other warps' work.
__device__ __forceinline__ void update_beside_hidden_layers() {
  update_vectors<Half>();
  constexpr int kWarps = layerwise_warps(true);
  const State<Half>& state = State<Half>::own();
#pragma unroll 1
  for (int index = state.group.rank() + (kWarps - 1 - warp_index()) * state.group.size();
       index < state.plan.output_tiles; index += kWarps * state.group.size()) {
    update_output_tile(index);
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
