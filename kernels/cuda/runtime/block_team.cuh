// This file makes a thread block into a team. docs/internals/architecture.md lists what a team
// provides.
//
// Invariants: the block is whole warps. Sums follow a tree that depends on the block's size alone.
//             Sums, max, sort and the check for a stop are barriers, which every thread must call.
#pragma once

#include "kernels/common/metrics/ranking.hpp"
#include "kernels/common/mlp/fp32_gemm.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"
#include "kernels/cuda/runtime/math.cuh"

namespace lockstep::kernels::cuda {

constexpr unsigned kFullMask = 0xFFFFFFFF;

__device__ __forceinline__ int lane_index() { return threadIdx.x % kWarpSize; }
__device__ __forceinline__ int warp_index() { return threadIdx.x / kWarpSize; }
__device__ __forceinline__ int warp_count() { return blockDim.x / kWarpSize; }

template <class T>
__device__ __forceinline__ T* shared_at(int offset) {
  return reinterpret_cast<T*>(ptx::shared_memory() + offset);
}

template <int kCount, class Visit>
__device__ __forceinline__ void unrolled(Visit visit) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) visit(i);
}

class BlockTeam {
 public:
  static constexpr int kChunkRows = kCudaChunkRows;
  static constexpr int kLanes = 1;
  using Lanes = float;
  using Math = PreciseMath;

  // The host may set `stop` at any time.
  __device__ explicit BlockTeam(const volatile int* stop = nullptr) : stop_(stop) {}

  __device__ static int rank() { return threadIdx.x; }
  __device__ static int size() { return blockDim.x; }
  __device__ static bool leads() { return threadIdx.x == 0; }
  __device__ static void sync() { __syncthreads(); }
  __device__ bool stop_requested() const { return __syncthreads_or(leads() && *stop_ != 0) != 0; }

  __device__ static double clock() { return static_cast<double>(ptx::nanoseconds()) * 1e-9; }

  template <class Visit>
  __device__ static void for_each(int count, Visit visit) {
    for (int i = rank(); i < count; i += size()) visit(i);
  }

  template <class Visit>
  __device__ static void for_each_cell(int rows, int columns, Visit visit) {
    for_each(rows * columns, [&](int i) { visit(i / columns, i % columns); });
  }

  __device__ static double sum(double value) { return scan(value).total; }
  __device__ static double exclusive_sum(double value) { return scan(value).before; }

  __device__ __noinline__ static double max(double value) {
    double* warp_values = warp_slots();
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      value = greater(value, __shfl_up_sync(kFullMask, value, distance));
    }
    if (lane_index() == kWarpSize - 1) warp_values[warp_index()] = value;
    __syncthreads();
    for (int w = 0; w < warp_count(); ++w) value = greater(value, warp_values[w]);
    __syncthreads();
    return value;
  }

  // This is a stable radix sort. It overwrites the first sort_bytes(warps) of shared memory.
  __device__ __noinline__ static void sort(RankedEvent* items, RankedEvent* buffer, int count) {
    for (int shift = 0; shift < 32; shift += 16) {
      sort_by_digit(items, buffer, count, shift);
      sort_by_digit(buffer, items, count, shift + 8);
    }
  }

  __device__ __noinline__ static void copy(float* __restrict__ to, const float* __restrict__ from,
                                           size_t count) {
    const auto addresses = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
    const size_t quads = addresses % sizeof(float4) == 0 ? count / 4 : 0;
#pragma unroll 8
    for (size_t i = rank(); i < quads; i += size()) {
      reinterpret_cast<float4*>(to)[i] = reinterpret_cast<const float4*>(from)[i];
    }
#pragma unroll 8
    for (size_t i = 4 * quads + rank(); i < count; i += size()) to[i] = from[i];
  }

  __device__ static void gather(float* to, const float* from, const int* indices, int rows,
                                int width) {
    for_each_cell(rows, width, [=](int row, int i) {
      to[row * width + i] = row_of(from, indices[row], width)[i];
    });
  }

  __device__ static Lanes* lanes(float* data) { return data; }

  __device__ __noinline__ static void multiply(const Fp32Gemm p) {
    if (p.rows * p.columns >= 16 * size()) {
      multiply_in_blocks<4>(p);
    } else {
      multiply_in_blocks<1>(p);  // There are too few rows to give every thread four.
    }
  }

  __device__ static void transpose(const Transpose t) {
    const int stride = padded(t.rows);
    for_each_cell(divide_up(t.columns, 4), stride, [&](int quad, int row) {
      float4 value{};
      if (row < t.rows) {
        value = reinterpret_cast<const float4*>(t.from + row * padded(t.columns))[quad];
      }
      float* to = t.to + 4 * quad * stride + row;
      to[0] = value.x;
      to[stride] = value.y;
      to[2 * stride] = value.z;
      to[3 * stride] = value.w;
    });
  }

 private:
  struct Scan {
    double before, total;
  };

  __device__ static double* warp_slots() {
    __shared__ double slots[kMaxWarps];
    return slots;
  }

  __device__ __noinline__ static Scan scan(double value) {
    double* warp_totals = warp_slots();
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const double earlier = __shfl_up_sync(kFullMask, value, distance);
      if (lane_index() >= distance) value += earlier;
    }
    if (lane_index() == kWarpSize - 1) warp_totals[warp_index()] = value;
    const double previous = __shfl_up_sync(kFullMask, value, 1);
    sync();
    Scan result{lane_index() == 0 ? 0 : previous, 0};
    for (int warp = 0; warp < warp_count(); ++warp) {
      if (warp == warp_index()) result.before += result.total;
      result.total += warp_totals[warp];
    }
    sync();
    return result;
  }

  // Each warp counts the digits of its own range, and then scatters that range.
  __device__ static void sort_by_digit(const RankedEvent* from, RankedEvent* to, int count,
                                       int shift) {
    int* counts = shared_at<int>(0);  // [warp][digit]
    int* own = counts + warp_index() * kSortDigits;
    const int range = divide_up(count, size()) * kWarpSize;
    const int begin = lesser(count, warp_index() * range);
    const int end = lesser(count, begin + range);
    const auto digit_of = [&](const RankedEvent& item) {
      return item.key >> shift & (kSortDigits - 1);
    };

    for (int digit = lane_index(); digit < kSortDigits; digit += kWarpSize) own[digit] = 0;
    __syncwarp();
    for (int i = begin + lane_index(); i < end; i += kWarpSize) {
      atomicAdd(own + digit_of(from[i]), 1);
    }
    sync();

    // A thread takes consecutive counters in the order of digit, then warp.
    constexpr int kPerThread = kSortDigits / kWarpSize;
    const auto counter = [&](int j) -> int& {
      const int index = rank() * kPerThread + j;
      return counts[index % warp_count() * kSortDigits + index / warp_count()];
    };
    int total = 0;
    for (int j = 0; j < kPerThread; ++j) total += counter(j);
    auto start = static_cast<int>(exclusive_sum(total));
    for (int j = 0; j < kPerThread; ++j) {
      const int length = counter(j);
      counter(j) = start;
      start += length;
    }
    sync();

    for (int i = begin + lane_index(); i - lane_index() < end; i += kWarpSize) {
      const RankedEvent item = i < end ? from[i] : RankedEvent{};
      const unsigned peers = __match_any_sync(kFullMask, i < end ? digit_of(item) : kSortDigits);
      const int earlier_peers = __popc(peers & ((1U << lane_index()) - 1));
      if (i < end) to[own[digit_of(item)] + earlier_peers] = item;
      __syncwarp();
      if (i < end && earlier_peers == 0) own[digit_of(item)] += __popc(peers);
      __syncwarp();
    }
    sync();
  }

  // A thread computes kRows x 4 elements.
  template <int kRows>
  __device__ static void multiply_in_blocks(const Fp32Gemm& p) {
    const int quads = p.columns / 4;
    for_each_cell(divide_up(p.rows, kRows), quads, [&](int block, int quad) {
      const float* a[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        a[r] = p.a + lesser(block * kRows + r, p.rows - 1) * p.a_row_step;
      }
      const float4* b = reinterpret_cast<const float4*>(p.b) + quad;
      float4 sum[kRows] = {};
#pragma unroll 4
      for (int k = 0; k < p.depth; ++k, b += quads) {
        const float4 right = *b;
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const float left = a[r][k * p.a_depth_step];
          sum[r] = {sum[r].x + left * right.x, sum[r].y + left * right.y, sum[r].z + left * right.z,
                    sum[r].w + left * right.w};
        }
      }
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (block * kRows + r >= p.rows) break;
        float4& c = reinterpret_cast<float4*>(p.c)[(block * kRows + r) * quads + quad];
        c = combine(p.epilogue, sum[r], p.epilogue == GemmEpilogue::kWithBias ? b : &c);
      }
    });
  }

  __device__ static float4 combine(GemmEpilogue epilogue, float4 sum, const float4* with) {
    if (epilogue == GemmEpilogue::kReplace) return sum;
    const float4 other = *with;
    if (epilogue == GemmEpilogue::kScale) {
      return {sum.x * other.x, sum.y * other.y, sum.z * other.z, sum.w * other.w};
    }
    return {sum.x + other.x, sum.y + other.y, sum.z + other.z, sum.w + other.w};
  }

  const volatile int* stop_;
};

}  // namespace lockstep::kernels::cuda
