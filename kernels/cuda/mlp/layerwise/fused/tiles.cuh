// This file has the operands of fused networks, which a warp loads straight into its registers.
//
// Layout: a matrix is a strip of 16 units after another, and a strip is a run of tiles: by input
//         for weights, and by event for values and deltas. Each tile is its lanes' Fragments.
// Order:  positions p and p + 8 of a tile are units 2 p and 2 p + 1 of their strip. A lane then has
//         two neighbouring units of a tile's rows, and four of its columns. Events stay in order.
#pragma once

#include "kernels/cuda/mlp/layerwise/matrix.cuh"
#include "kernels/cuda/mlp/tensor_core/warpgroup_gemm.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Returns the columns of a lane's upper (0) or lower (1) row, in the order of their units.
__device__ __forceinline__ Four row_of_units(const Accumulator& tile, int side) {
  const float* cells = tile.cell + 2 * side;
  return {{cells[0], cells[4], cells[1], cells[5]}};
}

// Takes a lane's two rows as row_of_units gives them, and returns their tile transposed.
__device__ __forceinline__ Fragment transposed_tile(const Four& upper, const Four& lower) {
  return transposed({{ptx::pack(upper.at[0], upper.at[2]), ptx::pack(lower.at[0], lower.at[2]),
                      ptx::pack(upper.at[1], upper.at[3]), ptx::pack(lower.at[1], lower.at[3])}});
}

// Returns the tile's transpose, as a right operand.
__device__ __forceinline__ Fragment as_right(const Fragment& tile) {
  return {{tile.pair[0], tile.pair[2], tile.pair[1], tile.pair[3]}};
}

// These are a lane's cells of two neighbouring tiles of a gradient, as row_of_units gives them.
struct TilePair {
  int top, left;

  __device__ int row(int j) const { return top + lane_index() / 4 * 2 + j % 2; }
  __device__ int column() const { return left + lane_index() % 4 * 4; }
  __device__ static int column_offset(int j) { return j / 2 * kTileSide; }
};

struct alignas(16) TileMatrix {
  Fragment* data;
  int across;  // A strip has so many tiles.

  // Returns the lane's part of a tile. That of the next tile is kWarpSize further.
  __device__ Fragment* at(int strip, int tile) const {
    return ptx::in_device_memory(data) + ((strip * across + tile) * kWarpSize + lane_index());
  }

  // A lane's cells are what two lanes hold of one tile of weights.
  __device__ __forceinline__ void store(WeightStrip strip, const Cells& cells) const {
    const unsigned column = strip.column();
    Fragment* first = ptx::in_device_memory(data) +
                      ((column / kTileSide * across + (strip.top >> 4)) * kWarpSize +
                       column % kTileSide * 2 + lane_index() / 8);
    unrolled<2>([&](int half) {
      const auto pair = [&](int j, int i) {
        return ptx::pack(cells.row[j].at[2 * half + i], cells.row[j + 2].at[2 * half + i]);
      };
      first[4 * half] = {{pair(0, 0), pair(0, 1), pair(1, 0), pair(1, 1)}};
    });
  }
};

// Calls add(k, load(k)) for each k below the count, in order.
//
// A warp that needs one of its loads waits for all of them, so loading further ahead gains nothing.
// It loads a batch and then adds it, and the other warps fill its waits.
template <int kBatch, class Load, class Add>
__device__ __forceinline__ void for_each_loaded(int count, Load load, Add add) {
  using Loaded = decltype(load(0));
  int first = 0;
#pragma unroll 1
  for (; first + kBatch <= count; first += kBatch) {
    Loaded batch[kBatch];
    unrolled<kBatch>([&](int i) { batch[i] = load(first + i); });
    unrolled<kBatch>([&](int i) { add(first + i, batch[i]); });
  }
  if (first == count) return;
  Loaded rest[kBatch - 1] = {};
  unrolled<kBatch - 1>([&](int i) {
    if (i == 0 || first + i < count) rest[i] = load(first + i);
  });
#pragma unroll
  for (int i = 0; i < kBatch - 1; ++i) {
    add(first + i, rest[i]);
    if (first + i + 1 == count) return;
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
