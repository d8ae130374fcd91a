// These are the float32 MLP kernels. Block b owns job b from its first epoch to its last.
#include "kernels/common/mlp/initial_weights.hpp"
#include "kernels/common/mlp/lbfgs.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/fp32/layout.hpp"

namespace lockstep::kernels::cuda {
namespace {

constexpr int kThreads = kFp32Warps * kWarpSize;

__device__ float* pointer_to(int offset, float* off_chip) {
  return offset == Fp32Offsets::kOffChip ? off_chip : shared_at<float>(offset);
}

__device__ void copy_state(const MlpJob& from, const MlpJob& to) {
  BlockTeam::for_each(from.shape.size(), [&](int i) {
    to.weights[i] = from.weights[i];
    to.first_moments[i] = from.first_moments[i];
    to.second_moments[i] = from.second_moments[i];
  });
  BlockTeam::sync();
}

// Adapts Fp32Network to the interface that run_window expects.
template <bool kLbfgs>
struct WindowedNetwork {
  Fp32Network<BlockTeam> network;
  const MlpProblem& problem;
  const MlpJob& job;

  __device__ __forceinline__ void train(const EpochSlice& slice, double& loss) {
    if constexpr (kLbfgs) {
      if (slice.positions.begin < slice.positions.end) run_lbfgs(loss);
    } else {
      network.train(slice.epoch, slice.positions.begin, slice.positions.end, slice.order, loss);
    }
  }

  __device__ __forceinline__ void run_lbfgs(double& loss) {
    BlockTeam team;
    const int events = problem.train.count;
    const double total = run_lbfgs_epoch(team, job, events, [&] {
      double own = 0;
      network.read_weights();
      network.train(0, 0, events, EventOrder{{}, 0}, own);
      return team.sum(own);
    });
    network.read_weights();
    if (team.leads()) loss += total;
  }

  __device__ __forceinline__ void validate(IndexRange events) {
    network.predict(problem.validation.inputs, events.end - events.begin,
                    row_of(job.outputs, events.begin, problem.validation.output_count));
  }
};

__global__ void initialise(const __grid_constant__ MlpLaunch launch) {
  BlockTeam team;
  draw_initial_weights(team, launch.jobs[blockIdx.x]);
  draw_initial_embedding(team, launch.jobs[blockIdx.x]);
  balance_initial_terms(team, launch.jobs[blockIdx.x]);
}

__global__ void __launch_bounds__(kThreads) inspect(const __grid_constant__ MlpLaunch launch) {
  BlockTeam team;
  measure_saturation(team, launch.problem.train, launch.jobs[blockIdx.x]);
  rank_best_epoch(team, launch.problem, launch.jobs[blockIdx.x]);
}

template <bool kLbfgs>
__global__ void __launch_bounds__(kThreads, kFp32BlocksPerSm)
    train(const __grid_constant__ MlpLaunch launch) {
  __shared__ MlpJob shared_job;
  const MlpJob& job = launch.jobs[blockIdx.x];
  const Fp32Offsets offsets = Fp32Offsets::of(job.shape, launch.shared_capacity);
  BlockTeam team;
  if (team.leads()) {
    shared_job = job;
    shared_job.weights = pointer_to(offsets.weights, job.weights);
    shared_job.first_moments = pointer_to(offsets.first_moments, job.first_moments);
    shared_job.second_moments = pointer_to(offsets.second_moments, job.second_moments);
  }
  team.sync();
  copy_state(job, shared_job);
  float* buffers = working_memory(job);
  float* gradient = buffers + Fp32Layout<kCudaChunkRows>::of(job.shape).size;
  WindowedNetwork<kLbfgs> network{
      {team, launch.problem, shared_job, pointer_to(offsets.buffers, buffers),
       pointer_to(offsets.gradient, gradient)},
      launch.problem,
      shared_job};
  run_window<1>(network, launch, &shared_job);
  team.sync();
  copy_state(shared_job, job);
}

}  // namespace

MlpKernel initialise_kernel() { return ptx::entry(initialise); }
MlpKernel inspect_kernel() { return ptx::entry(inspect); }
MlpKernel fp32_kernel(bool lbfgs) { return ptx::entry(lbfgs ? train<true> : train<false>); }

}  // namespace lockstep::kernels::cuda
