// These kernels fit Gaussian mixtures by expectation maximisation.
//
// Mapping: one launch passes over every part of every mixture's events, each in a block. The next
//          gives each mixture a block, which adds its parts, maximises and factorises.
// Layout:  shared memory is [dimension, the weights, and then each component][event of the tile].
#include "kernels/common/gmm/pass.hpp"
#include "kernels/common/gmm/update.hpp"
#include "kernels/cuda/gmm/launch.hpp"
#include "kernels/cuda/gmm/narrow_pass.cuh"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {
namespace {

template <int kMinEvents>
struct GmmTile : BlockTeam {
  static constexpr int kSubteamSize = kWarpSize;
  static constexpr int kInterleave = kMinEvents / kSubteamSize;

  int events, rows;

  __device__ GmmTile(int event_count, int row_count) : events(event_count), rows(row_count) {}

  __device__ int size() const { return events; }
  __device__ float& x(int row, int i) const { return shared_at<float>(0)[row * events + i]; }
  __device__ float weight(int i) const { return x(rows, i); }
  __device__ float& responsibility(int component, int i) const {
    return x(rows + 1 + component, i);
  }

  template <class Visit>
  __device__ static void for_each_subteam(int count, int each, Visit visit) {
    for (int i = warp_index(); i < count * each; i += warp_count()) visit(i % count, i / count);
  }
  template <class Visit>
  __device__ void for_each_event(Visit visit) const {
#pragma unroll 2
    for (int i = lane_index(); i < events; i += kWarpSize) visit(i);
  }

  // Each round halves the terms that a lane holds, until lane i has the total of term i.
  __device__ __forceinline__ static void add_totals(float (&terms)[kBlockCells], double* to) {
#pragma unroll
    for (int half = kBlockCells / 2; half > 0; half /= 2) {
      const bool is_upper = (lane_index() & half) != 0;
#pragma unroll
      for (int i = 0; i < kBlockCells / 2; ++i) {
        if (i >= half) continue;
        const float sent = is_upper ? terms[i] : terms[i + half];
        terms[i] = (is_upper ? terms[i + half] : terms[i]) + __shfl_xor_sync(kFullMask, sent, half);
      }
    }
    const float total = terms[0] + __shfl_xor_sync(kFullMask, terms[0], kBlockCells);
    if (lane_index() < kBlockCells) to[lane_index()] += total;
  }

  __device__ static void add_total(float term, double* to) {
    const double total = sum(term);
    if (leads()) *to += total;
  }
};

// Calls add(job, first event, end, sums) for this block's part, if it has one. The sums start at 0.
template <class Add>
__device__ __forceinline__ void pass_part(const GmmLaunch& launch, Add add) {
  const GmmJob job = launch.jobs[launch.active[blockIdx.x / launch.parts]];
  const int part = blockIdx.x % launch.parts;
  if (!job.needs_pass() || part >= job.events.parts(job.shape)) return;
  double* sums = row_of(job.scratch, part, job.shape.sums());
  BlockTeam::for_each(job.shape.sums(), [&](int s) { sums[s] = 0; });
  const int size = job.events.part_size(job.shape);
  add(job, part * size, part * size + lesser(size, job.events.count - part * size), sums);
}

template <int kMinEvents>
__global__ void __launch_bounds__(kGmmThreads) pass_gmm_parts(const GmmLaunch launch) {
  pass_part(launch, [&](const GmmJob& job, int begin, int end, double* sums) {
    GmmTile<kMinEvents> tile(launch.tile, job.shape.padded());
    GmmPass pass(job, tile, sums);
    for (int first = begin; first < end; first += tile.events) {
      BlockTeam::for_each_cell(tile.rows + 1, tile.events / 4, [&](int row, int quad) {
        const float* from = row_of(job.events.columns, row, job.events.stride()) + first;
        reinterpret_cast<float4*>(&tile.x(row, 0))[quad] =
            __ldg(reinterpret_cast<const float4*>(from) + quad);
      });
      __syncthreads();
      pass.add_tile();
    }
  });
}

template <int kDimensions, Covariance kCovariance>
__global__ void __launch_bounds__(kGmmThreads, 4) pass_narrow_parts(const GmmLaunch launch) {
  pass_part(launch, [](const GmmJob& job, int begin, int end, double* sums) {
    NarrowGmmPass<kDimensions, kCovariance>(job).add(begin, end, sums);
  });
}

__global__ void __launch_bounds__(kMaxGmmStepThreads) step_gmms(const GmmLaunch launch) {
  const GmmJob job = launch.jobs[launch.active[blockIdx.x]];
  if (!job.needs_pass()) return;
  BlockTeam team;
  GmmUpdate<BlockTeam> update(team, job);
  if (launch.is_first) {
    update.begin();
  } else {
    update.step();
  }
}

}  // namespace

Kernel<GmmLaunch> gmm_parts_kernel(GmmVariant kind) {
  switch (kind) {
    case GmmVariant::kOneQuad: return ptx::entry(pass_narrow_parts<kQuad, Covariance::kFull>);
    case GmmVariant::kTwoQuadsDense:
      return ptx::entry(pass_narrow_parts<2 * kQuad, Covariance::kFull>);
    case GmmVariant::kTwoQuadsDiagonal:
      return ptx::entry(pass_narrow_parts<2 * kQuad, Covariance::kDiagonal>);
    case GmmVariant::kShortTile: return ptx::entry(pass_gmm_parts<kShortGmmTile>);
    default: return ptx::entry(pass_gmm_parts<kMinGmmTile>);
  }
}

Kernel<GmmLaunch> gmm_step_kernel() { return ptx::entry(step_gmms); }

}  // namespace lockstep::kernels::cuda
