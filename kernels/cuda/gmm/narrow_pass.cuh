// A mixture's pass with its dimensions in registers. It gives the same sums as MixturePass, which
// reads an event from shared memory again for each block of each component.
//
// Mapping: to find the shares, a thread holds four events and goes through the components. To add
//          the moments, it holds a component's sums and goes through a slice of the tile.
// Layout:  shared memory holds the components' tables, and then [dimension, the scales,
//          and then component][event of the tile]. While the sums are gathered, the latter is
//          [cell][thread].
#pragma once

#include "kernels/cuda/gmm/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels {

template <int kDimensions, Covariance kCovariance>
class NarrowMixturePass {
 public:
  __device__ explicit NarrowMixturePass(const MixtureJob& job)
      : job_(job), components_(job.shape.components), slices_(kMixtureThreads / components_) {}

  // Adds the events from `begin` to `end`. A thread sums at most 512 of them in float32.
  __device__ __forceinline__ void add(int begin, int end, double* sums) {
    constexpr int kRun = 512 * (kMixtureThreads / kMostNarrowComponents);
    const bool wants_moments = job_.wants_moments();
    BlockTeam::for_each(tables_size() / 4,
                        [&](int i) { on_chip<Four>(0)[i] = load(job_.table + 4 * i); });
    __syncthreads();
    double log_likelihood = 0;
    for (int run = begin; run < end; run += kRun) {
      float moments[kCells] = {};
      for (int first = run; first < lesser(run + kRun, end); first += kNarrowTile) {
        log_likelihood += share_out(first);
        if (!wants_moments) continue;
        __syncthreads();
        add_moments(moments);
        __syncthreads();
      }
      if (wants_moments) gather(moments, sums);
    }
    log_likelihood = BlockTeam::sum(log_likelihood) * std::numbers::ln2;
    if (BlockTeam::leads()) sums[components_ * kCells] = log_likelihood;
  }

 private:
  static constexpr int kQuads = kDimensions / kQuad;
  static constexpr int kCells =
      kBlock * (kCovariance == Covariance::kFull ? kQuads * (kQuads + 1) / 2 : kQuads);

  __device__ static MixtureShape shape() { return {kDimensions, 1, kCovariance}; }

  struct alignas(16) Four {
    float at[4];
  };

  template <int kCount, class Visit>
  __device__ __forceinline__ static void times(Visit visit) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) visit(i);
  }

  // Calls visit(j, cell) for the kept elements of a row of a lower triangle.
  template <class Visit>
  __device__ __forceinline__ static void for_each_in_row(int i, Visit visit) {
    times<kDimensions>([&](int j) {
      if (j == i || (j < i && shape().is_dense())) visit(j, shape().cell_of(i, j));
    });
  }

  __device__ static Four load(const float* from) {
    const float4 four = __ldg(reinterpret_cast<const float4*>(from));
    return {four.x, four.y, four.z, four.w};
  }
  __device__ int tables_size() const { return components_ * shape().table_size(); }
  __device__ static float table(int component, int place) {
    const Four four = on_chip<Four>(0)[component * (shape().table_size() / 4) + place / 4];
    return four.at[place % 4];
  }
  __device__ Four& x(int row, int group) const {
    return on_chip<Four>(0)[tables_size() / 4 + row * (kNarrowRow / 4) + group];
  }
  // A responsibility, with its event's weight, is the product of these two.
  __device__ Four& scale(int group) const { return x(kDimensions, group); }
  __device__ Four& share(int component, int group) const {
    return x(kDimensions + 1 + component, group);
  }

  // Leaves this thread's events and their shares in the tile, and returns their log likelihood,
  // to base 2.
  __device__ __forceinline__ float share_out(int first) const {
    const int group = BlockTeam::rank();
    const auto column = [&](int i) {
      return load(row_of(job_.events.columns, i, job_.events.stride()) + first + 4 * group);
    };
    Four events[kDimensions];
    times<kDimensions>([&](int i) { x(i, group) = events[i] = column(i); });
    const Four weights = column(kDimensions);

    Four tops{-INFINITY, -INFINITY, -INFINITY, -INFINITY};
#pragma unroll 2
    for (int k = 0; k < components_; ++k) {
      Four logs;
      times<4>([&](int e) {
        logs.at[e] = table(k, shape().constant_place());
        times<kDimensions>([&](int i) {
          float y = table(k, shape().offset_place() + i);
          for_each_in_row(i, [&](int j, int cell) { y += table(k, cell) * events[j].at[e]; });
          logs.at[e] -= y * y;
        });
        tops.at[e] = fmaxf(tops.at[e], logs.at[e]);
      });
      share(k, group) = logs;
    }

    Four totals{};
#pragma unroll 4
    for (int k = 0; k < components_; ++k) {
      Four shares = share(k, group);
      times<4>([&](int e) { totals.at[e] += shares.at[e] = ptx::exp2(shares.at[e] - tops.at[e]); });
      share(k, group) = shares;
    }
    float sum = 0;
    times<4>([&](int e) {
      // A total is from 1 to the number of components, where both are good to its own rounding.
      sum += weights.at[e] * (tops.at[e] + ptx::log2(totals.at[e]));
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
    times<kDimensions>([&](int i) { centre[i] = table(k, shape().centre_place() + i); });
    for (int group = slice; group < kNarrowTile / 4; group += slices_) {
      Four shares = share(k, group);
      const Four scales = scale(group);
      times<4>([&](int e) { shares.at[e] *= scales.at[e]; });
      Four events[kDimensions];
      times<kDimensions>([&](int i) { events[i] = x(i, group); });
      times<4>([&](int e) {
        moments[MixtureShape::kWeightCell] += shares.at[e];
        times<kDimensions>([&](int i) {
          const float down = shares.at[e] * (events[i].at[e] -= centre[i]);
          moments[diagonal_block(i) + MixtureShape::first_moment_cell(i % kQuad)] += down;
          for_each_in_row(i, [&](int j, int cell) { moments[cell] += down * events[j].at[e]; });
        });
      });
    }
  }

  __device__ static int diagonal_block(int i) {
    return shape().block_of(i / kQuad, i / kQuad) * kBlock;
  }

  __device__ __forceinline__ void gather(float (&moments)[kCells], double* sums) const {
    constexpr int kWeight = MixtureShape::kWeightCell;
    const auto row = [&](int cell) {
      return on_chip<float>(0) + tables_size() + cell * (kMixtureThreads + 1);
    };
    moments[diagonal_block(kDimensions - 1) + kWeight] = moments[kWeight];
    times<kCells>([&](int cell) { row(cell)[BlockTeam::rank()] = moments[cell]; });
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

  const MixtureJob& job_;
  int components_, slices_;
};

}  // namespace lockstep::kernels
