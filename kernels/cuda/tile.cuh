// Warp-wide operations on tiles of 16 x 16 values.
//
// A tile is four 8 x 8 matrices, in the order top left, bottom left, top right, bottom right. Lane
// 4 g + q holds columns 2 q and 2 q + 1 of row g of each.
#pragma once

#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/tile_layout.hpp"

namespace lockstep::kernels {

struct alignas(16) Fragment {
  uint32_t pair[4];
};

struct alignas(16) Accumulator {
  float cell[8];

  __device__ static int row(int index) { return lane_index() / 4 + index / 2 % 2 * 8; }
  __device__ static int column(int index) {
    return lane_index() % 4 * 2 + index % 2 + index / 4 * 8;
  }
};

__device__ __forceinline__ void mma(Accumulator& sum, const Fragment& a, const Fragment& b) {
  ptx::mma(sum.cell, a.pair, b.pair[0], b.pair[1]);
  ptx::mma(sum.cell + 4, a.pair, b.pair[2], b.pair[3]);
}

// Clipped to float16's range, so that one wild event cannot fail a network.
__device__ __forceinline__ Fragment pack(const Accumulator& values) {
  Fragment f;
#pragma unroll
  for (int m = 0; m < 4; ++m) f.pair[m] = ptx::pack(values.cell[2 * m], values.cell[2 * m + 1]);
  return f;
}

// Cell by cell.
__device__ __forceinline__ Fragment operator*(Fragment a, const Fragment& b) {
#pragma unroll
  for (int m = 0; m < 4; ++m) a.pair[m] = ptx::multiply_pairs(a.pair[m], b.pair[m]);
  return a;
}

// How a tile becomes an operand of mma(sum, A, B).
enum class Read {
  kLeft,             // A(row, k) = tile(row, k)
  kLeftTransposed,   // A(row, k) = tile(k, row)
  kRight,            // B(k, column) = tile(k, column)
  kRightTransposed,  // B(k, column) = tile(column, k)
};

// Tiles in shared memory, named by their offset from an origin.
class SharedTiles {
 public:
  // A tile's right half starts `half_bytes` after its left.
  __device__ SharedTiles(int origin, int row_bytes, int half_bytes)
      : row_bytes_(row_bytes), half_bytes_(half_bytes) {
    const int lane = lane_index();
    const uint32_t start = ptx::block_address() + origin;
    straight_ = ptx::opaque(start + lane % 16 * row_bytes + lane / 16 * half_bytes);
    crossed_ =
        ptx::opaque(start + (lane % 8 + lane / 16 * 8) * row_bytes + lane / 8 % 2 * half_bytes);
    own_pair_ = origin + lane / 4 * row_bytes + lane % 4 * 4;
  }

  template <Read kRead>
  __device__ __forceinline__ Fragment load(int tile) const {
    Fragment f;
    ptx::load_matrices<kFlips<kRead>>(f.pair, row_for<kRead>() + tile);
    return f;
  }

  // `wanted` is the same in all lanes.
  template <Read kRead>
  __device__ __forceinline__ void load_if(bool wanted, Fragment& to, int tile) const {
    static_assert(kFlips<kRead>);
    ptx::load_transposed_if(wanted, to.pair, row_for<kRead>() + tile);
  }

  __device__ __forceinline__ void store(int tile, const Fragment& f) const {
#if __CUDA_ARCH__ >= 900
    ptx::store_matrices(straight_ + tile, f.pair);
#else
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      *on_chip<uint32_t>(own_pair_ + tile + m % 2 * 8 * row_bytes_ + m / 2 * half_bytes_) =
          f.pair[m];
    }
#endif
  }

 private:
  template <Read kRead>
  static constexpr bool kFlips = kRead == Read::kLeftTransposed || kRead == Read::kRight;

  // The transposed operands take a tile's middle two matrices the other way round.
  template <Read kRead>
  __device__ uint32_t row_for() const {
    return kRead == Read::kLeftTransposed || kRead == Read::kRightTransposed ? crossed_ : straight_;
  }

  uint32_t straight_, crossed_;
  int own_pair_, row_bytes_, half_bytes_;
};

// Tiles in device memory, where each lane's pairs lie together. They serve as right operands.
class DeviceTiles {
 public:
  __device__ explicit DeviceTiles(std::byte* origin)
      : own_(origin + lane_index() * sizeof(Fragment)) {}

  template <Read kRead>
  __device__ __forceinline__ Fragment load(int tile) const {
    const Fragment f = *reinterpret_cast<const Fragment*>(own_ + tile);
    if constexpr (kRead == Read::kRightTransposed) return f;
    return {{ptx::transpose_matrix(f.pair[0]), ptx::transpose_matrix(f.pair[2]),
             ptx::transpose_matrix(f.pair[1]), ptx::transpose_matrix(f.pair[3])}};
  }

  __device__ __forceinline__ void store(int tile, const Fragment& f) const {
    *reinterpret_cast<Fragment*>(own_ + tile) = {{f.pair[0], f.pair[2], f.pair[1], f.pair[3]}};
  }

 private:
  std::byte* own_;
};

}  // namespace lockstep::kernels
