// Each GEMM in this file adds `depth` tiles of A times as many tiles of B to a row of sums.
#pragma once

#include "kernels/cuda/mlp/tensor_core/tile.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "kernels/cuda/runtime/ptx_hopper.cuh"
#endif

namespace lockstep::kernels::cuda {

// Returns the operand's tile that lies `k` tiles along the sum, and `side` along its other side.
template <Read kRead>
__device__ __forceinline__ SharedTile operand_at(const SharedTile& first, int k, int side) {
  return kSumsRows<kRead> ? first.at(k, side) : first.at(side, k);
}

__device__ __forceinline__ void mma(Accumulator& sum, const Fragment& a, const Fragment& b) {
  ptx::mma(sum.cell, a.pair, b.pair[0], b.pair[1]);
  ptx::mma(sum.cell + 4, a.pair, b.pair[2], b.pair[3]);
}

// One warp computes this, and loads each step's operands while it multiplies those of the last.
// Sums past the first `strips` repeat the last of those.
template <Read kLeft, Read kRight, int kStrips>
__device__ __forceinline__ void warp_gemm(Accumulator (&sums)[kStrips], SharedTile a, SharedTile b,
                                          int depth, int strips = kStrips) {
  struct Operands {
    Fragment left, right[kStrips];
  } even, odd;
  const auto load = [&](Operands& to) {
    to.left = a.load<kLeft>();
#pragma unroll
    for (int n = 0; n < kStrips; ++n) {
      to.right[n] =
          operand_at<kRight>(b, 0, n == 0 ? 0 : lesser(n, strips - 1)).template load<kRight>();
    }
    a = operand_at<kLeft>(a, 1, 0);
    b = operand_at<kRight>(b, 1, 0);
  };
  const auto add = [&](const Operands& from) {
#pragma unroll
    for (int n = 0; n < kStrips; ++n) mma(sums[n], from.left, from.right[n]);
  };
  load(even);
#pragma unroll 1
  for (; depth > 2; depth -= 2) {
    load(odd);
    add(even);
    load(even);
    add(odd);
  }
  if (depth == 1) return add(even);
  load(odd);
  add(even);
  add(odd);
}

// In a warpgroup's GEMM, each warp gets the sums for one of four neighbouring tiles of A, or for
// the tiles that it holds. The sums must be left alone until finish_warpgroup_gemm, and operands in
// shared memory must have been written before a sync_tiles.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr bool kHasWarpgroupGemm = true;

// Hopper's tensor cores read operands from shared memory themselves, and B once for the warpgroup.
template <Read kRead>
class DescriptorIterator {
 public:
  __device__ explicit DescriptorIterator(const SharedTile& first)
      : operand_(kSumsRows<kRead>
                     ? ptx::MatrixDescriptor::at(first.address, 128, first.piece_bytes)
                     : ptx::MatrixDescriptor::at(first.address, first.piece_bytes, 128)),
        step_(kSumsRows<kRead> ? kRowTileBytes : 2 * first.piece_bytes) {}

  __device__ __forceinline__ ptx::MatrixDescriptor next() {
    const ptx::MatrixDescriptor now = operand_;
    operand_.advance(step_);
    return now;
  }

 private:
  ptx::MatrixDescriptor operand_;
  int step_;
};

template <int kStrips>
__device__ __forceinline__ auto& cells_of(Accumulator (&sums)[kStrips]) {
  return reinterpret_cast<float(&)[8 * kStrips]>(sums);
}

// Only warps with `wanted` need their sums: the others' tiles of A may hold anything.
template <Read kLeft, Read kRight, int kStrips>
__device__ __forceinline__ void start_warpgroup_gemm(Accumulator (&sums)[kStrips], SharedTile a,
                                                     SharedTile b, int depth,
                                                     bool /*wanted*/ = true) {
  DescriptorIterator<kLeft> left(a);
  DescriptorIterator<kRight> right(b);
  const auto add = [&](int steps) {
    ptx::wgmma_fence();
#pragma unroll
    for (int k = 0; k < steps; ++k) {
      ptx::wgmma<kSumsRows<kLeft>, kSumsRows<kRight>>(cells_of(sums), left.next(), right.next());
    }
    ptx::wgmma_commit();
  };
  // A step takes less time than a branch.
#pragma unroll 1
  for (; depth > 4; depth -= 4) add(4);
  if (depth > 2) return depth == 4 ? add(4) : add(3);
  depth == 2 ? add(2) : add(1);
}

template <Read kRight, int kStrips, int kDepth>
__device__ __forceinline__ void start_warpgroup_gemm(Accumulator (&sums)[kStrips],
                                                     const Fragment (&a)[kDepth], SharedTile b) {
  DescriptorIterator<kRight> right(b);
  ptx::wgmma_fence();
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    ptx::wgmma<kSumsRows<kRight>>(cells_of(sums), a[k].pair, right.next());
  }
  ptx::wgmma_commit();
}

// Call this after any change to sums that a warpgroup's GEMM will add to.
template <int kStrips>
__device__ __forceinline__ void fence_sums(Accumulator (&sums)[kStrips]) {
  ptx::fence_registers(cells_of(sums));
}

template <int kStrips>
__device__ __forceinline__ void finish_warpgroup_gemm(Accumulator (&sums)[kStrips]) {
  ptx::wgmma_wait();
  fence_sums(sums);
}

__device__ __forceinline__ void sync_tiles() {
  ptx::fence_async_proxy();
  __syncthreads();
}

#else

constexpr bool kHasWarpgroupGemm = false;

template <Read kRight, int kStrips, int kDepth>
__device__ __forceinline__ void start_warpgroup_gemm(Accumulator (&sums)[kStrips],
                                                     const Fragment (&a)[kDepth], SharedTile b) {
#pragma unroll
  for (int i = 0; i < kDepth * kStrips; ++i) {
    const int k = i / kStrips;
    const int n = i % kStrips;
    mma(sums[n], a[k], operand_at<kRight>(b, k, n).template load<kRight>());
  }
}

template <Read kLeft, Read kRight, int kStrips>
__device__ __forceinline__ void start_warpgroup_gemm(Accumulator (&sums)[kStrips], SharedTile a,
                                                     SharedTile b, int depth, bool wanted = true) {
  if (!wanted) return;
  a = operand_at<kLeft>(a, 0, warp_index() % kWarpgroupWarps);
  if constexpr (kStrips <= 4) {
    warp_gemm<kLeft, kRight>(sums, a, b, depth);
  } else {
    // So many sums leave no registers for the next step's operands.
#pragma unroll 1
    for (int k = 0; k < depth; ++k) {
      const Fragment left[] = {operand_at<kLeft>(a, k, 0).template load<kLeft>()};
      start_warpgroup_gemm<kRight>(sums, left, operand_at<kRight>(b, k, 0));
    }
  }
}

template <int kStrips>
__device__ __forceinline__ void fence_sums(Accumulator (&/*sums*/)[kStrips]) {}

template <int kStrips>
__device__ __forceinline__ void finish_warpgroup_gemm(Accumulator (&/*sums*/)[kStrips]) {}

__device__ __forceinline__ void sync_tiles() { __syncthreads(); }

#endif

template <int kStrips>
__device__ __forceinline__ void clear(Accumulator (&sums)[kStrips]) {
#pragma unroll
  for (Accumulator& sum : sums) sum = {};
  fence_sums(sums);
}

}  // namespace lockstep::kernels::cuda
