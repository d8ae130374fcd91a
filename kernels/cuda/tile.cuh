// Warp-wide operations on the tiles of tile_plan.hpp, named by their byte offset in shared memory.
//
// Of a 16 x 16 tile, lane 4 g + q holds rows g and g + 8 of columns 2 q, 2 q + 1, 2 q + 8 and
// 2 q + 9. Both Fragment and Accumulator follow the order of the tile's four matrices.
#pragma once

#include <cuda_fp16.h>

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

template <class T>
__device__ __forceinline__ T* on_chip(int offset) {
  return reinterpret_cast<T*>(block_memory() + offset);
}

__device__ __forceinline__ uint32_t shared_address(int offset) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(block_memory())) + offset;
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
  if constexpr (kRead == Read::kLeftTransposed || kRead == Read::kRight) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pair[0]), "=r"(f.pair[1]), "=r"(f.pair[2]), "=r"(f.pair[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.pair[0]), "=r"(f.pair[1]), "=r"(f.pair[2]), "=r"(f.pair[3])
                 : "r"(address)
                 : "memory");
  }
  return f;
}

__device__ __forceinline__ void store_tile(int tile, const Fragment& f) {
#if __CUDA_ARCH__ >= 900
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
               :
               : "r"(f.pair[0]), "r"(f.pair[1]), "r"(f.pair[2]), "r"(f.pair[3]),
                 "r"(shared_address(0) + lane_index() * 16 + tile)
               : "memory");
#else
#pragma unroll
  for (int m = 0; m < 4; ++m) on_chip<uint32_t>(tile)[m * kWarpSize + lane_index()] = f.pair[m];
#endif
}

// sum (16 x 8) += a (16 x 16) times the columns in b0 and b1.
__device__ __forceinline__ void mma(float* sum, const Fragment& a, uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a.pair[0]), "r"(a.pair[1]), "r"(a.pair[2]), "r"(a.pair[3]), "r"(b0), "r"(b1));
}

__device__ __forceinline__ void mma(Accumulator& sum, const Fragment& a, const Fragment& b) {
  mma(sum.cell, a, b.pair[0], b.pair[1]);
  mma(sum.cell + 4, a, b.pair[2], b.pair[3]);
}

// What passes float16's range stops at its end, so one wild event cannot fail a network.
__device__ __forceinline__ uint32_t pack(float low, float high) {
  uint32_t both;
  asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
}

__device__ __forceinline__ Fragment pack(const Accumulator& values) {
  Fragment f;
#pragma unroll
  for (int m = 0; m < 4; ++m) f.pair[m] = pack(values.cell[2 * m], values.cell[2 * m + 1]);
  return f;
}

__device__ __forceinline__ uint32_t multiply_pairs(uint32_t a, uint32_t b) {
  const half2 product = reinterpret_cast<const half2&>(a) * reinterpret_cast<const half2&>(b);
  return reinterpret_cast<const uint32_t&>(product);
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
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
               :
               : "r"(shared_address(to)), "l"(from), "n"(kBytes)
               : "memory");
}

// Waits for this thread's copies; a barrier then shows them to the block.
__device__ __forceinline__ void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

}  // namespace lockstep::kernels
