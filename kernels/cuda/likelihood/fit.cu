// These kernels run likelihood fits, their toys and their chains.
//
// Mapping: one launch sums every part of every fit's events, each in a block. The next gives each
//          fit a block, which adds its parts and takes a step. So one fit of many events fills the
//          GPU. A chain has one block, which goes through the parts in turn.
// Layout:  a warp's shared memory is [sum][partial sum], and then [PDF][event of the batch]. The
//          compiled formula follows those of all warps.
#include "kernels/common/hmc/sampler.hpp"
#include "kernels/common/likelihood/exp_series.hpp"
#include "kernels/cuda/likelihood/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {
namespace {

// The library's exponential has a branch, which keeps a thread's events from overlapping.
struct ThreadMath : ScalarMath {
  __device__ static double exp(double x) { return exp_by_series<uint64_t>(x); }
};

struct ThreadBatch {
  using Lanes = double;
  using Math = ThreadMath;
  static constexpr int kSize = kFitEventsPerThread;

  const double* columns;  // This points at the thread's first event.
  int stride;
  double* values;
  double* sums;

  __device__ double load(int column, int i) const {
    return __ldg(row_of(columns, column, stride) + i * kWarpSize);
  }
  __device__ double& value(int pdf, int i) const { return values[(pdf * kSize + i) * kWarpSize]; }
  __device__ void add(int index, double term) const {
#pragma unroll
    for (int distance = kWarpSize / 2; distance >= kFitSumsPerWarp; distance /= 2) {
      term += __shfl_xor_sync(kFullMask, term, distance);
    }
    if (lane_index() < kFitSumsPerWarp) sums[index * kFitSumsPerWarp] += term;
  }
};

// The function ends with a barrier.
template <bool kHasLargePdfs>
__device__ __forceinline__ void sum_part(const Formula& formula, const Density& density,
                                         const LikelihoodProblem problem, int part, double* sums) {
  const LikelihoodEvents& events = problem.events;
  const int width = formula.sums();
  const int warp = ptx::uniform(warp_index());
  const int bytes = fit_warp_bytes(width, formula.pdf_count);
  auto* pdfs = shared_at<CompiledPdf>(warp_count() * bytes);
  BlockTeam team;
  const CompiledFormula compiled = CompiledFormula::of(
      team, formula, density, pdfs, reinterpret_cast<CompiledTerm*>(pdfs + formula.pdf_count));
  const int own = warp * bytes + lane_index() * static_cast<int>(sizeof(double));
  const int values = own + fit_warp_bytes(width, 0);
  ThreadBatch batch{nullptr, events.stride(),
                    ptx::at_address<double>(ptx::shared_address() + values),
                    ptx::at_address<double>(ptx::shared_address() + own)};
  for (int s = 0; s < width && lane_index() < kFitSumsPerWarp; ++s)
    batch.sums[s * kFitSumsPerWarp] = 0;
  LikelihoodPass<ThreadBatch, kHasLargePdfs> pass(compiled, problem.penalty_scale, batch);
  constexpr int kEventsPerWarp = ThreadBatch::kSize * kWarpSize;
  for (int first = part * events.part_size() + warp * kEventsPerWarp; first < events.end_of(part);
       first += warp_count() * kEventsPerWarp) {
    batch.columns = events.columns + first + lane_index();
    pass.add_batch();
  }
  pass.finish();
  __syncwarp();
  for (int s = lane_index(); s < width; s += kWarpSize) {
    double* partials = shared_at<double>(warp * bytes) + s * kFitSumsPerWarp;
    double total = 0;
#pragma unroll
    for (int i = 0; i < kFitSumsPerWarp; ++i)
      total += partials[(s + i) % kFitSumsPerWarp];  // Starting at s avoids bank conflicts.
    partials[0] = total;
  }
  __syncthreads();
  BlockTeam::for_each(width, [&](int s) {
    double total = 0;
    for (int w = 0; w < warp_count(); ++w)
      total += shared_at<double>(w * bytes)[s * kFitSumsPerWarp];
    sums[s] = total;
  });
  __syncthreads();
}

// This is not inlined, because a sampler takes gradients in several places.
__device__ __noinline__ void sum_parts(const Formula& formula, const Density& density,
                                       const LikelihoodProblem problem, double* sums) {
  for (int part = 0; part < problem.events.parts(); ++part) {
    sum_part<true>(formula, density, problem, part, sums + part * formula.sums());
  }
}

template <bool kHasLargePdfs>
__global__ void __launch_bounds__(kMaxFitThreads) sum_fit_parts(const LikelihoodLaunch launch) {
  const int index = launch.active[blockIdx.x / launch.parts];
  const int part = launch.first_part + blockIdx.x % launch.parts;
  const LikelihoodJob& job = launch.jobs[index];
  if (!job.lbfgs.needs_evaluation() || part >= job.problem.events.parts()) return;
  const int width = launch.formula->sums();
  sum_part<kHasLargePdfs>(*launch.formula, launch.densities[index], job.problem, part,
                          row_of(launch.sums, index, launch.parts * width) + part * width);
}

__global__ void __launch_bounds__(kMaxFitThreads) step_fits(const LikelihoodLaunch launch) {
  const int index = launch.active[blockIdx.x];
  const LikelihoodJob job = launch.jobs[index];
  if (!job.lbfgs.needs_evaluation()) return;
  const Formula& formula = *launch.formula;
  Density& density = launch.densities[index];
  BlockTeam team;
  Minimiser<BlockTeam, double> minimiser(team, job.lbfgs);
  if (launch.is_first) {
    minimiser.begin();
  } else {
    double* sums = row_of(launch.sums, index, launch.parts * formula.sums());
    add_parts(team, job.problem.events.parts(), formula.sums(), sums);
    minimiser.step(
        finish_likelihood(team, formula, job.problem, density, sums, job.lbfgs.point_gradient()));
  }
  if (!job.lbfgs.needs_evaluation()) return;
  set_density(team, formula, job.lbfgs.point(), density,
              row_of(launch.tables, index, formula.table_size));
}

__global__ void __launch_bounds__(kMaxFitThreads)
    run_fit_chains(const LikelihoodChainsLaunch launch) {
  const Formula& formula = *launch.formula;
  const LikelihoodProblem& problem = launch.posterior.problem;
  const ChainJob job = launch.jobs[blockIdx.x];
  const int parts = problem.events.parts();
  double* sums = row_of(launch.memory, blockIdx.x, launch.stride);
  double* tables = sums + parts * formula.sums();
  double* scratch = tables + formula.table_size;
  const auto sum_events = [&](BlockTeam& team, const Density& density) {
    sum_parts(formula, density, problem, sums);
    add_parts(team, parts, formula.sums(), sums);
    return sums;
  };
  using Inner = LikelihoodTarget<decltype(sum_events)>;
  Inner inner{formula, problem, launch.densities[blockIdx.x], tables, sum_events};
  UnconstrainedTarget<Inner> target{inner, launch.posterior, job.dimension, scratch};
  BlockTeam team;
  HmcSampler<BlockTeam, UnconstrainedTarget<Inner>>(team, target, job, scratch + 2 * job.dimension)
      .run();
}

__global__ void draw_toys(const ToyLaunch launch) {
  const ToyJob job = launch.jobs[blockIdx.x / launch.blocks_per_job];
  const int row = blockIdx.x % launch.blocks_per_job * blockDim.x + threadIdx.x;
  if (row < job.events.stride()) fill_toy_row(*launch.formula, *launch.source, job, row);
}

}  // namespace

Kernel<LikelihoodLaunch> fit_parts_kernel(bool has_large_pdfs) {
  return has_large_pdfs ? ptx::entry(sum_fit_parts<true>) : ptx::entry(sum_fit_parts<false>);
}
Kernel<LikelihoodLaunch> fit_step_kernel() { return ptx::entry(step_fits); }
Kernel<LikelihoodChainsLaunch> fit_chains_kernel() { return ptx::entry(run_fit_chains); }
Kernel<ToyLaunch> toy_kernel() { return ptx::entry(draw_toys); }

}  // namespace lockstep::kernels::cuda
