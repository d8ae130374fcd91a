// Warp-wide operations on the tiles of tile_plan.hpp, named by their byte offset in shared memory.
//
// Of a 16 x 16 tile, lane 4 g + q holds rows g and g + 8 of columns 2 q, 2 q + 1, 2 q + 8 and
// 2 q + 9. Both Fragment and Accumulator follow the order of the tile's four matrices.
#pragma once

#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/tile_plan.hpp"

namespace lockstep::kernels {

struct Fragment {
  uint32_t pair[4];
};

struct alignas(16) Accumulator {
  float cell[8];

  __device__ static int row(int index) { return lane_index() / 4 + index / 2 % 2 * 8; }
  __device__ static int column(int index) {
    return lane_index() % 4 * 2 + index % 2 + index / 4 * 8;
  }
};

__device__ __forceinline__ uint32_t shared_address(int offset) {
  return ptx::block_address() + offset;
}

// The offset of one element within consecutive strips.
__device__ __forceinline__ int strip_offset(int event, int unit) {
  return unit / kTileSide * kStripBytes + event / 16 * kTileBytes + unit / 8 % 2 * 256 +
         event % 16 * 16 + unit % 8 * 2;
}

// How a tile becomes an mma operand: each matrix as it lies or transposed, and the matrices in
// their order or with the middle two crossed.
enum class Read {
  kLeft,             // A(row, k) = tile(row, k)
  kLeftTransposed,   // A(row, k) = tile(k, row)
  kRight,            // B(k, column) = tile(k, column)
  kRightTransposed,  // B(k, column) = tile(column, k)
};

template <Read kRead>
__device__ __forceinline__ Fragment load_tile(int tile) {
  const unsigned lane = threadIdx.x % kWarpSize;
  constexpr bool kCrossed = kRead == Read::kLeftTransposed || kRead == Read::kRightTransposed;
  const unsigned row = kCrossed ? (lane & 7) | (lane & 8) << 1 | (lane & 16) >> 1 : lane;
  const uint32_t address = shared_address(0) + row * 16 + tile;
  Fragment f;
  ptx::load_matrices<kRead == Read::kLeftTransposed || kRead == Read::kRight>(f.pair, address);
  return f;
}

__device__ __forceinline__ void store_tile(int tile, const Fragment& f) {
#if __CUDA_ARCH__ >= 900
  ptx::store_matrices(shared_address(0) + lane_index() * 16 + tile, f.pair);
#else
#pragma unroll
  for (int m = 0; m < 4; ++m) on_chip<uint32_t>(tile)[m * kWarpSize + lane_index()] = f.pair[m];
#endif
}

// sum (16 x 8) += a (16 x 16) times the columns in b0 and b1.
__device__ __forceinline__ void mma(float* sum, const Fragment& a, uint32_t b0, uint32_t b1) {
  ptx::mma(sum, a.pair, b0, b1);
}

__device__ __forceinline__ void mma(Accumulator& sum, const Fragment& a, const Fragment& b) {
  mma(sum.cell, a, b.pair[0], b.pair[1]);
  mma(sum.cell + 4, a, b.pair[2], b.pair[3]);
}

using ptx::await_copies, ptx::multiply_pairs, ptx::pack;

__device__ __forceinline__ Fragment pack(const Accumulator& values) {
  Fragment f;
#pragma unroll
  for (int m = 0; m < 4; ++m) f.pair[m] = pack(values.cell[2 * m], values.cell[2 * m + 1]);
  return f;
}

// Two tiles, 32 events, of a product: `count` strips from `left` times as many weight tiles,
// `step` bytes apart from `right`.
template <Read kWeights>
__device__ __forceinline__ void multiply_strips(Accumulator (&sum)[2], int left, int right,
                                                int step, int count) {
  const auto term = [&](int k) {
    const Fragment weights = load_tile<kWeights>(right + k * step);
    const Fragment upper = load_tile<Read::kLeft>(left + k * kStripBytes);
    const Fragment lower = load_tile<Read::kLeft>(left + k * kStripBytes + kTileBytes);
    mma(sum[0], upper, weights);
    mma(sum[1], lower, weights);
  };
#pragma unroll 1
  for (; count >= 2; count -= 2, left += 2 * kStripBytes, right += 2 * step) {
    term(0);
    term(1);
  }
  if (count != 0) term(0);
}

template <int kBytes>
__device__ __forceinline__ void copy_async(int to, const void* from) {
  ptx::copy_async<kBytes>(shared_address(to), from);
}

}  // namespace lockstep::kernels
