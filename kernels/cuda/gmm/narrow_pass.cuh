// This pass keeps a mixture's dimensions in registers. It gives the same sums as GmmPass, which
// reads an event from shared memory again for each block of each component.
//
// Mapping: in the E-step, a thread holds four events and goes through the components. To add the
//          moments, it holds a component's sums and goes through a slice of the tile.
// Layout:  shared memory holds the components' tables, and then [dimension, the scales, and then
//          component][event of the tile]. While the sums are reduced, the latter is [cell][thread].
#pragma once

#include "kernels/cuda/gmm/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

template <int kDimensions, Covariance kCovariance>
class NarrowGmmPass {
 public:
  __device__ explicit NarrowGmmPass(const GmmJob& job)
      : job_(job), components_(job.shape.components), slices_(kGmmThreads / components_) {}

  // Adds the events from `begin` to `end`. A thread sums at most 512 of them in float32.
  __device__ __forceinline__ void add(int begin, int end, double* sums) {
    constexpr int kRun = 512 * (kGmmThreads / kMaxNarrowComponents);
    const bool needs_moments = job_.needs_moments();
    BlockTeam::for_each(tables_size() / 4,
                        [&](int i) { shared_at<Float4>(0)[i] = load(job_.table + 4 * i); });
    __syncthreads();
    double log_likelihood = 0;
    for (int run = begin; run < end; run += kRun) {
      float moments[kCells] = {};
      for (int first = run; first < lesser(run + kRun, end); first += kNarrowTile) {
        log_likelihood += expectation(first);
        if (!needs_moments) continue;
        __syncthreads();
        add_moments(moments);
        __syncthreads();
      }
      if (needs_moments) reduce_moments(moments, sums);
    }
    log_likelihood = BlockTeam::sum(log_likelihood) * std::numbers::ln2;
    if (BlockTeam::leads()) sums[components_ * kCells] = log_likelihood;
  }

 private:
  static constexpr int kQuads = kDimensions / kQuad;
  static constexpr int kCells =
      kBlockCells * (kCovariance == Covariance::kFull ? kQuads * (kQuads + 1) / 2 : kQuads);

  __device__ static GmmShape shape() { return {kDimensions, 1, kCovariance}; }

  struct alignas(16) Float4 {
    float at[4];
  };

  // Calls visit(j, cell) for the kept elements of a row of a lower triangle.
  template <class Visit>
  __device__ __forceinline__ static void for_each_in_row(int i, Visit visit) {
    unrolled<kDimensions>([&](int j) {
      if (j == i || (j < i && shape().is_dense())) visit(j, shape().cell_of(i, j));
    });
  }

  __device__ static Float4 load(const float* from) {
    const float4 four = __ldg(reinterpret_cast<const float4*>(from));
    return {four.x, four.y, four.z, four.w};
  }
  __device__ int tables_size() const { return components_ * shape().table_size(); }
  __device__ static float table(int component, int offset) {
    const Float4 four = shared_at<Float4>(0)[component * (shape().table_size() / 4) + offset / 4];
    return four.at[offset % 4];
  }
  __device__ Float4& x(int row, int group) const {
    return shared_at<Float4>(0)[tables_size() / 4 + row * (kNarrowRow / 4) + group];
  }
  // A responsibility times its event's weight is the product of these two.
  __device__ Float4& scale(int group) const { return x(kDimensions, group); }
  __device__ Float4& numerator(int component, int group) const {
    return x(kDimensions + 1 + component, group);
  }

  // Leaves this thread's events, scales and numerators in the tile, and returns the events' log
  // likelihood to base 2.
  __device__ __forceinline__ float expectation(int first) const {
    const int group = BlockTeam::rank();
    const auto column = [&](int i) {
      return load(row_of(job_.events.columns, i, job_.events.stride()) + first + 4 * group);
    };
    Float4 events[kDimensions];
    unrolled<kDimensions>([&](int i) { x(i, group) = events[i] = column(i); });
    const Float4 weights = column(kDimensions);

    Float4 maxima{-INFINITY, -INFINITY, -INFINITY, -INFINITY};
#pragma unroll 2
    for (int k = 0; k < components_; ++k) {
      Float4 logs;
      unrolled<4>([&](int e) {
        logs.at[e] = table(k, shape().constant_index());
        unrolled<kDimensions>([&](int i) {
          float y = table(k, shape().offset_index() + i);
          for_each_in_row(i, [&](int j, int cell) { y += table(k, cell) * events[j].at[e]; });
          logs.at[e] -= y * y;
        });
        maxima.at[e] = fmaxf(maxima.at[e], logs.at[e]);
      });
      numerator(k, group) = logs;
    }

    Float4 totals{};
#pragma unroll 4
    for (int k = 0; k < components_; ++k) {
      Float4 terms = numerator(k, group);
      unrolled<4>(
          [&](int e) { totals.at[e] += terms.at[e] = ptx::exp2(terms.at[e] - maxima.at[e]); });
      numerator(k, group) = terms;
    }
    float sum = 0;
    unrolled<4>([&](int e) {
      // A total is from 1 to the number of components, where log2 and reciprocal are accurate.
      sum += weights.at[e] * (maxima.at[e] + ptx::log2(totals.at[e]));
      totals.at[e] = weights.at[e] * ptx::reciprocal(totals.at[e]);
    });
    scale(group) = totals;
    return sum;
  }

  __device__ __forceinline__ void add_moments(float (&moments)[kCells]) const {
    const int k = BlockTeam::rank() % components_;
    const int slice = BlockTeam::rank() / components_;
    if (slice >= slices_) return;
    float centre[kDimensions];
    unrolled<kDimensions>([&](int i) { centre[i] = table(k, shape().centre_index() + i); });
    for (int group = slice; group < kNarrowTile / 4; group += slices_) {
      Float4 terms = numerator(k, group);
      const Float4 scales = scale(group);
      unrolled<4>([&](int e) { terms.at[e] *= scales.at[e]; });
      Float4 events[kDimensions];
      unrolled<kDimensions>([&](int i) { events[i] = x(i, group); });
      unrolled<4>([&](int e) {
        moments[GmmShape::kWeightCell] += terms.at[e];
        unrolled<kDimensions>([&](int i) {
          const float weighted = terms.at[e] * (events[i].at[e] -= centre[i]);
          moments[diagonal_block(i) + GmmShape::first_moment_cell(i % kQuad)] += weighted;
          for_each_in_row(i, [&](int j, int cell) { moments[cell] += weighted * events[j].at[e]; });
        });
      });
    }
  }

  __device__ static int diagonal_block(int i) {
    return shape().block_of(i / kQuad, i / kQuad) * kBlockCells;
  }

  __device__ __forceinline__ void reduce_moments(float (&moments)[kCells], double* sums) const {
    constexpr int kWeight = GmmShape::kWeightCell;
    const auto row = [&](int cell) {
      return shared_at<float>(0) + tables_size() + cell * (kGmmThreads + 1);
    };
    moments[diagonal_block(kDimensions - 1) + kWeight] = moments[kWeight];
    unrolled<kCells>([&](int cell) { row(cell)[BlockTeam::rank()] = moments[cell]; });
    __syncthreads();
    BlockTeam::for_each(components_ * kCells, [&](int s) {
      float sum = 0;
      for (int slice = 0; slice < slices_; ++slice) {
        sum += row(s % kCells)[slice * components_ + s / kCells];
      }
      sums[s] += sum;
    });
    __syncthreads();
  }

  const GmmJob& job_;
  int components_, slices_;
};

}  // namespace lockstep::kernels::cuda
