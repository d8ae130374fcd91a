// What the threads of a tensor-core block share, besides the tiles.
#pragma once

#include <type_traits>

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/noise.hpp"
#include "kernels/cuda/launch.hpp"
#include "kernels/cuda/tile.cuh"

namespace lockstep::kernels {

template <TileClass kClass>
using WeightTiles = std::conditional_t<kClass.weights_on_chip, SharedTiles, DeviceTiles>;

constexpr int kOrderLength = 256;
constexpr int kMaxChunkRows = kMaxRowTiles * kTileSide;

// A chunk as most threads need it. One thread works it out while the others finish the last.
struct alignas(16) Turn {
  int start, rows;
  int earlier_rows;  // of its batch
  int ends_batch;
  Step step;  // if it does
};

// Registers are kept for the optimiser's state, so whatever is seldom used is read from here.
struct TileBlock {
  TilePlan plan;
  MlpJob job;
  Lap lap;
  Dropout dropout;
  StepCount steps;
  float rate;
  Chunk<> planned;  // the last to have got a turn
  Turn turns[2];    // one for each record buffer
  // A ring of the events at the coming positions. Its start is repeated after its end.
  unsigned order[kOrderLength + kMaxChunkRows];

  // A place in the array that follows those with `bytes_per_tile` in all.
  __device__ std::byte* scratch(int bytes_per_tile, int offset = 0) const {
    return reinterpret_cast<std::byte*>(working_memory(job)) +
           static_cast<size_t>(plan.tiles) * bytes_per_tile + offset;
  }

  // The columns of row tile `row_tile`.
  __device__ SharedTiles rows(int row_tile = 0) const {
    return {row_tile * kTileSide * plan.row_bytes, plan.row_bytes, kStripBytes / 2};
  }

  template <TileClass kClass>
  __device__ WeightTiles<kClass> weights() const {
    if constexpr (kClass.weights_on_chip) {
      return SharedTiles(plan.weights, 16, kTileBytes / 2);
    } else {
      return DeviceTiles(scratch(kStateBytes + kCellsBytes));
    }
  }

  template <TileClass kClass>
  __device__ int row_tiles() const {
    return kClass.chain_strips > 0 ? kMaxRowTiles : plan.row_tiles;
  }
};

// The warp's number in a form that the compiler knows to be the same in all lanes.
__device__ __forceinline__ int uniform_warp_index() {
  return __shfl_sync(kWholeWarp, warp_index(), 0);
}

template <TileClass kClass>
__device__ __forceinline__ int warps_of_block() {
  return kClass.warps == kFewestTileWarps ? kFewestTileWarps : warp_count();
}

}  // namespace lockstep::kernels
