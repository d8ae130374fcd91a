// This file has warp-wide operations on tiles of 16 x 16 values.
//
// A tile is four 8 x 8 matrices, in the order top left, bottom left, top right, bottom right. Lane
// 4 g + q holds columns 2 q and 2 q + 1 of row g of each.
#pragma once

#include "kernels/cuda/mlp/tensor_core/layout.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

constexpr uint32_t kOnes = 0x3C003C00;  // This is a pair of float16.

struct alignas(16) Fragment {
  uint32_t pair[4];
};

struct alignas(16) Accumulator {
  float cell[8];

  __device__ static int row(int index, unsigned lane = lane_index()) {
    return lane / 4 + index / 2 % 2 * 8;
  }

  __device__ static int column(int index, unsigned lane = lane_index()) {
    return lane % 4 * 2 + index % 2 + index / 4 * 8;
  }

  __device__ __forceinline__ void operator+=(const Accumulator& other) {
#pragma unroll
    for (int i = 0; i < 8; ++i) cell[i] += other.cell[i];
  }
};

// Clips the values to float16's range, so that one outlier cannot fail a network.
__device__ __forceinline__ Fragment pack(const Accumulator& values) {
  Fragment f;
#pragma unroll
  for (int m = 0; m < 4; ++m) f.pair[m] = ptx::pack(values.cell[2 * m], values.cell[2 * m + 1]);
  return f;
}

// Multiplies elementwise, and clips in the same way.
__device__ __forceinline__ Fragment operator*(Fragment a, const Fragment& b) {
#pragma unroll
  for (int m = 0; m < 4; ++m) {
    a.pair[m] = ptx::clip_pair(ptx::multiply_pairs(a.pair[m], b.pair[m]));
  }
  return a;
}

__device__ __forceinline__ Fragment transposed(const Fragment& f) {
  return {{ptx::transpose_matrix(f.pair[0]), ptx::transpose_matrix(f.pair[2]),
           ptx::transpose_matrix(f.pair[1]), ptx::transpose_matrix(f.pair[3])}};
}

struct ActivatedTile {
  Fragment values, derivatives;

  template <class Function>
  __device__ __forceinline__ static ActivatedTile of(Function /*activation*/,
                                                     const Accumulator& z) {
    ActivatedTile tile;
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      const auto low = Function::template at<FastMath>(z.cell[2 * m]);
      const auto high = Function::template at<FastMath>(z.cell[2 * m + 1]);
      tile.values.pair[m] = ptx::pack(low.value, high.value);
      tile.derivatives.pair[m] = ptx::pack(low.derivative, high.derivative);
    }
    return tile;
  }
};

// This says how a tile becomes an operand of the product A B.
enum class Read {
  kLeft,             // A(row, k) = tile(row, k)
  kLeftTransposed,   // A(row, k) = tile(k, row)
  kRight,            // B(k, column) = tile(k, column)
  kRightTransposed,  // B(k, column) = tile(column, k)
};

// This is true if k runs down the tile's rows.
template <Read kRead>
constexpr bool kSumsRows = kRead == Read::kLeftTransposed || kRead == Read::kRight;

// This points to a tile of a panel in shared memory.
struct SharedTile {
  uint32_t address;
  int piece_bytes;

  __device__ SharedTile at(int down, int across) const {
    return {address + down * kRowTileBytes + across * 2 * piece_bytes, piece_bytes};
  }

  template <Read kRead>
  __device__ __forceinline__ Fragment load() const {
    constexpr bool kCrossed = kRead == Read::kLeftTransposed || kRead == Read::kRightTransposed;
    Fragment f;
    ptx::load_matrices<kSumsRows<kRead>>(f.pair, own_row<kCrossed>());
    return f;
  }

  template <bool kTransposed = false>
  __device__ __forceinline__ void store(Fragment f) const {
#if __CUDA_ARCH__ >= 900
    ptx::store_matrices<kTransposed>(own_row<kTransposed>(), f.pair);
#else
    if (kTransposed) f = transposed(f);
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      word(Accumulator::row(2 * m), Accumulator::column(2 * m) / 2) = f.pair[m];
    }
#endif
  }

  // Indexes a row by 32-bit words, which continue into the tiles to the right of this one.
  template <class Word = uint32_t>
  __device__ Word& word(int row, int index) const {
    return ptx::at_address<Word>(address_of(row, index / 4))[index % 4];
  }

  __device__ uint32_t address_of(int row, int piece) const {
    return row * kPieceRowBytes + piece * piece_bytes + address;
  }

  // Returns the address of the lane's 16 bytes. A transposed tile has its middle two matrices the
  // other way round.
  template <bool kCrossed = false>
  __device__ uint32_t own_row() const {
    const int lane = lane_index();
    return kCrossed ? address_of(lane % 8 + lane / 16 * 8, lane / 8 % 2)
                    : address_of(lane % 16, lane / 16);
  }
};

}  // namespace lockstep::kernels::cuda
