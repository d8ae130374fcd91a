// Likelihood fits, their toys and their chains.
//
// Mapping: one launch sums every part of every fit's events, each in a block. The next gives each
//          fit a block, which adds its parts and takes a step. So one fit of many events fills the
//          GPU. A chain has one block, which goes through the parts in turn.
// Layout:  shared memory is [sum, and then each PDF's values][thread].
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/density_launch.hpp"

namespace lockstep::kernels {
namespace {

struct ThreadBatch {
  using Lanes = double;
  using Math = ScalarMath;
  static constexpr int kSize = kFitEventsOfThread;

  const double* columns;  // at this thread's first event
  int stride;
  int sums;

  __device__ double load(int column, int i) const {
    return __ldg(row_of(columns, column, stride) + i * blockDim.x);
  }
  __device__ double& value(int pdf, int i) const { return sum(sums + pdf * kSize + i); }
  __device__ static double& sum(int index) {
    return on_chip<double>(0)[index * blockDim.x + threadIdx.x];
  }
};

// Ends with a barrier.
__device__ __noinline__ void sum_part(const Formula& formula, const Density& density,
                                      const FitProblem problem, int part, double* sums) {
  const FitEvents& events = problem.events;
  ThreadBatch batch{nullptr, events.stride(), formula.sums()};
  FitPass<ThreadBatch> pass(formula, density, problem.steering, batch);
  for (int first = part * events.part_size(); first < events.end_of(part);
       first += ThreadBatch::kSize * blockDim.x) {
    batch.columns = events.columns + first + threadIdx.x;
    pass.add_batch();
  }
  pass.finish();
  __syncthreads();
  for (int s = warp_index(); s < batch.sums; s += warp_count()) {
    double total = 0;
    for (int i = lane_index(); i < blockDim.x; i += kWarpSize) {
      total += on_chip<double>(0)[s * blockDim.x + i];
    }
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      total += __shfl_xor_sync(kWholeWarp, total, distance);
    }
    if (lane_index() == 0) sums[s] = total;
  }
  __syncthreads();
}

__global__ void __launch_bounds__(kMostFitThreads) sum_fit_parts(const FitLaunch launch) {
  const int index = launch.going[blockIdx.x / launch.parts];
  const int part = blockIdx.x % launch.parts;
  const FitJob& job = launch.jobs[index];
  if (!job.descent.wants_point() || part >= job.problem.events.parts()) return;
  const int width = launch.formula->sums();
  sum_part(*launch.formula, launch.densities[index], job.problem, part,
           row_of(launch.sums, index, launch.parts * width) + part * width);
}

__global__ void __launch_bounds__(kMostFitThreads) step_fits(const FitLaunch launch) {
  const int index = launch.going[blockIdx.x];
  const FitJob job = launch.jobs[index];
  if (!job.descent.wants_point()) return;
  const Formula& formula = *launch.formula;
  Density& density = launch.densities[index];
  BlockTeam team;
  Minimiser<BlockTeam, double> minimiser(team, job.descent);
  if (launch.begins) {
    minimiser.begin();
  } else {
    double* sums = row_of(launch.sums, index, launch.parts * formula.sums());
    add_parts(team, job.problem.events.parts(), formula.sums(), sums);
    minimiser.step(conclude_fit(team, formula, job.problem, density, sums, job.descent.slopes()));
  }
  if (job.descent.wants_point()) set_density(team, formula, job.descent.point(), density);
}

__global__ void __launch_bounds__(kMostFitThreads) run_fit_chains(const FitChainsLaunch launch) {
  const Formula& formula = *launch.formula;
  const FitProblem& problem = launch.posterior.problem;
  const ChainJob job = launch.jobs[blockIdx.x];
  const int parts = problem.events.parts();
  double* sums = row_of(launch.memory, blockIdx.x, launch.stride);
  double* scratch = sums + parts * formula.sums();
  const auto sum_events = [&](BlockTeam& team, const Density& density) {
    for (int part = 0; part < parts; ++part) {
      sum_part(formula, density, problem, part, sums + part * formula.sums());
    }
    add_parts(team, parts, formula.sums(), sums);
    return sums;
  };
  using Inner = Likelihood<decltype(sum_events)>;
  Inner inner{formula, problem, launch.densities[blockIdx.x], sum_events};
  UnboundedTarget<Inner> target{inner, launch.posterior, job.dimension, scratch};
  BlockTeam team;
  Sampler<BlockTeam, UnboundedTarget<Inner>>(team, target, job, scratch + 2 * job.dimension).run();
}

__global__ void draw_toys(const ToyLaunch launch) {
  const ToyJob job = launch.jobs[blockIdx.x / launch.blocks_of_job];
  const int row = blockIdx.x % launch.blocks_of_job * blockDim.x + threadIdx.x;
  if (row < job.events.stride()) fill_toy_row(*launch.formula, *launch.source, job, row);
}

}  // namespace

Kernel<FitLaunch> fit_parts_kernel() { return ptx::entry(sum_fit_parts); }
Kernel<FitLaunch> fit_step_kernel() { return ptx::entry(step_fits); }
Kernel<FitChainsLaunch> fit_chains_kernel() { return ptx::entry(run_fit_chains); }
Kernel<ToyLaunch> toy_kernel() { return ptx::entry(draw_toys); }

}  // namespace lockstep::kernels
