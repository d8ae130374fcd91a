// This file has the matrices that products read, and the pieces in which blocks and warps visit
// one.
//
// Layout: a matrix is stored in pieces of 8 columns, and a piece has those of each row in turn.
//         Tensor cores read that in either orientation. Both sides are padded to whole strips.
#pragma once

#include <type_traits>

#include "kernels/cuda/mlp/layerwise/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda::layerwise {

// An operand type T is this float16, or float.
using Half = uint16_t;

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Half>;

template <class T>
constexpr int kThreads = layerwise_warps(kIsHalf<T>) * kWarpSize;

template <class T>
constexpr int kWorkArea = work_area_start(kIsHalf<T>);

template <class T>
using MathOf = std::conditional_t<kIsHalf<T>, FastMath, PreciseMath>;

// A lane has four neighbouring columns of four rows, which are kStep apart.
template <int kWidth, int kStep>
struct StripOf {
  static constexpr int kColumns = kWidth;
  static constexpr int kRowStep = kStep;
  static constexpr int kRows = 4 * kWarpSize / (kColumns / 4);

  int top, left;

  __device__ int row(int j) const {
    return top + lane_index() / (kColumns / 4) * (kStep == 1 ? 4 : 1) + kStep * j;
  }
  __device__ static int column_offset(int /*j*/) { return 0; }
  __device__ int column(int i = 0) const { return left + lane_index() % (kColumns / 4) * 4 + i; }
};

// A lane's rows share the draws of Dropout.
using Strip = StripOf<kStripColumns, 8>;
// Each of its rows is a whole cache line of the weights. Half lines take 40% longer to update.
using WeightStrip = StripOf<kWeightStripColumns, 1>;

struct alignas(16) Four {
  float at[4];
};

struct Cells {
  Four row[4];
};

template <class Visit>
__device__ __forceinline__ void for_each_cell(Visit visit) {
  unrolled<16>([&](int cell) { visit(cell / 4, cell % 4); });
}

__device__ __forceinline__ Four& four_at(float* array, int index) {
  return *reinterpret_cast<Four*>(array + index);
}

__device__ __forceinline__ const Four& four_at(const float* array, int index) {
  return *reinterpret_cast<const Four*>(array + index);
}

// These two are for 16 bytes that the caches should drop first.
template <class T>
__device__ __forceinline__ T load_streaming(const T* from) {
  const float4 bits = __ldcs(reinterpret_cast<const float4*>(from));
  return reinterpret_cast<const T&>(bits);
}

template <class T>
__device__ __forceinline__ void store_streaming(T* to, const T& value) {
  __stcs(reinterpret_cast<float4*>(to), reinterpret_cast<const float4&>(value));
}

// Every lane gets the same sum.
__device__ __forceinline__ float warp_sum(float own) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    own += __shfl_xor_sync(kFullMask, own, distance);
  }
  return own;
}

// Each lane has summed over its own rows. This writes the strip's sums to to[column].
__device__ __forceinline__ void store_column_sums(float* to, Strip strip, const Four& own) {
  // In each exchange, a lane keeps half of its columns.
  const auto exchange = [](float first, float second, int distance) {
    const bool keeps_second = (lane_index() & distance) != 0;
    return (keeps_second ? second : first) +
           __shfl_xor_sync(kFullMask, keeps_second ? first : second, distance);
  };
  const float even = exchange(own.at[0], own.at[2], 16);
  const float odd = exchange(own.at[1], own.at[3], 16);
  float sum = exchange(even, odd, 8);
  sum += __shfl_xor_sync(kFullMask, sum, 4);
  if ((lane_index() & 4) == 0) to[strip.column(lane_index() / 8)] = sum;
}

template <class T>
struct Matrix {
  T* data;
  int rows;

  // These are a lane's cells as they are stored, so a warp need not wait for them at once.
  struct Stored {
    std::conditional_t<kIsHalf<T>, uint2, Four> row[4];

    __device__ __forceinline__ Cells cells() const {
      Cells values;
      unrolled<4>([&](int j) {
        if constexpr (kIsHalf<T>) {
          const float2 low = ptx::unpack(row[j].x);
          const float2 high = ptx::unpack(row[j].y);
          values.row[j] = {{low.x, low.y, high.x, high.y}};
        } else {
          values.row[j] = row[j];
        }
      });
      return values;
    }
  };

  __device__ T* at(int row, int column) const {
    return row_of(data, column >> 3, 8 * rows) + (8 * row + (column & 7));
  }

  template <class AnyStrip>
  __device__ __forceinline__ Stored load(AnyStrip strip) const {
    return load_rows<AnyStrip::kRowStep>(at(strip.row(0), strip.column()));
  }

  template <int kRowStep>
  __device__ __forceinline__ static Stored load_rows(const T* first) {
    Stored stored;
    unrolled<4>([&](int j) {
      using Row = std::remove_reference_t<decltype(stored.row[0])>;
      stored.row[j] = *reinterpret_cast<const Row*>(first + 8 * kRowStep * j);
    });
    return stored;
  }

  // Float16 values are clipped to their range.
  template <class AnyStrip>
  __device__ __forceinline__ void store(AnyStrip strip, const Cells& cells) const {
    if constexpr (kIsHalf<T> && AnyStrip::kRowStep == 1) return store_in_pairs(strip, cells);
    T* first = at(strip.row(0), strip.column());
    unrolled<4>([&](int j) {
      T* to = first + 8 * AnyStrip::kRowStep * j;
      const float* values = cells.row[j].at;
      if constexpr (kIsHalf<T>) {
        *reinterpret_cast<uint2*>(to) = {ptx::pack(values[0], values[1]),
                                         ptx::pack(values[2], values[3])};
      } else {
        *reinterpret_cast<Four*>(to) = cells.row[j];
      }
    });
  }

  // Two lanes share a piece. They trade half of their rows, so that each store fills whole sectors.
  __device__ __forceinline__ void store_in_pairs(WeightStrip strip, const Cells& cells) const {
    const int side = lane_index() & 1;
    T* first = at(strip.row(side), strip.column() & -8);
    unrolled<2>([&](int j) {
      uint32_t words[4];
      unrolled<2>([&](int i) {
        const auto word = [&](const Four& row) {
          return ptx::pack(row.at[2 * i], row.at[2 * i + 1]);
        };
        const uint32_t upper = word(cells.row[2 * j]);
        const uint32_t lower = word(cells.row[2 * j + 1]);
        const uint32_t received = __shfl_xor_sync(kFullMask, side == 0 ? lower : upper, 1);
        words[i] = side == 0 ? upper : received;
        words[2 + i] = side == 0 ? received : lower;
      });
      *reinterpret_cast<uint4*>(first + 16 * j) = {words[0], words[1], words[2], words[3]};
    });
  }

  // Stores the cell of row r and column c in row c and column r.
  __device__ __forceinline__ void store_transposed(Strip strip, const Cells& cells) const {
    if constexpr (kIsHalf<T>) {
      // Transposing pair k of each lane gives lane 4 g + q rows 2 q and 2 q + 1 of one column.
      const int column = strip.left + lane_index() / 8 * 4 + lane_index() / 4 % 2;
      T* first = at(column, strip.top + lane_index() % 4 * 2);
      unrolled<8>([&](int k) {
        const float* pair = cells.row[k / 2].at + k % 2 * 2;
        *reinterpret_cast<uint32_t*>(first + k / 2 * 8 * rows + k % 2 * 16) =
            ptx::transpose_matrix(ptx::pack(pair[0], pair[1]));
      });
    } else {
      for_each_cell([&](int j, int i) { *at(strip.column(i), strip.row(j)) = cells.row[j].at[i]; });
    }
  }

  __device__ __forceinline__ Cells load_transposed(WeightStrip strip) const {
    const Cells stored = load_rows<1>(at(strip.column(), strip.row(0))).cells();
    Cells cells;
    for_each_cell([&](int j, int i) { cells.row[j].at[i] = stored.row[i].at[j]; });
    return cells;
  }
};

// It starts at multiples of 32. So are its sides, or of 16 where the matrix ends.
struct Tile {
  int top, left, rows, columns;
};

// These are a warp's strips of a tile. They all have the same columns, and there may be none.
template <class AnyStrip>
class WarpStripsOf {
 public:
  __device__ __forceinline__ explicit WarpStripsOf(const Tile& tile)
      : bottom_(tile.top + whole_strips(tile.rows)) {
    const int last = last_across(tile.columns);
    const int bits = column_bits(tile.columns);
    const int own = warp_index() & ((1 << bits) - 1);
    first_ = {own <= last ? tile.top + (warp_index() >> bits) * AnyStrip::kRows : bottom_,
              tile.left + lesser(own, last) * AnyStrip::kColumns};
    step_ = (warp_count() >> bits) * AnyStrip::kRows;
  }

  // The warps stand in a power of two of columns. A tile is no wider than a strip for each warp.
  __device__ static int column_bits(int columns) { return 32 - __clz(last_across(columns)); }

  __device__ const AnyStrip& first() const { return first_; }

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll 1
    for (AnyStrip strip = first_; strip.top < bottom_; strip.top += step_) visit(strip);
  }

  // Calls visit(strip, fetch(strip)), with the next strip's loads under way.
  template <class Fetch, class Visit>
  __device__ __forceinline__ void for_each(Fetch fetch, Visit visit) const {
    if (first_.top >= bottom_) return;
    auto next = fetch(first_);
    for_each([&](AnyStrip strip) {
      const auto fetched = next;
      if (strip.top + step_ < bottom_) next = fetch(AnyStrip{strip.top + step_, strip.left});
      visit(strip, fetched);
    });
  }

 private:
  __device__ static int last_across(unsigned columns) { return (columns - 1) / AnyStrip::kColumns; }

  AnyStrip first_;
  int bottom_, step_;
};

using WarpStrips = WarpStripsOf<Strip>;
using WeightStrips = WarpStripsOf<WeightStrip>;

}  // namespace lockstep::kernels::cuda::layerwise
