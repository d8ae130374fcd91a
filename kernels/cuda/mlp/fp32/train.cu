// The float32 MLP kernels. Block b owns job b from its first epoch to its last.
#include "kernels/common/mlp/initial_terms.hpp"
#include "kernels/common/mlp/lbfgs.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/fp32/layout.hpp"

namespace lockstep::kernels {
namespace {

constexpr int kThreads = kDenseWarps * kWarpSize;

__device__ float* placed(int offset, float* off_chip) {
  return offset == DensePlan::kOffChip ? off_chip : on_chip<float>(offset);
}

__device__ void copy_state(const MlpJob& from, const MlpJob& to) {
  BlockTeam::for_each(from.shape.size(), [&](int i) {
    to.weights[i] = from.weights[i];
    to.first_moments[i] = from.first_moments[i];
    to.second_moments[i] = from.second_moments[i];
  });
  BlockTeam::sync();
}

// Gives DenseNetwork the form that run_window expects.
template <bool kDescends>
struct WindowedNetwork {
  DenseNetwork<BlockTeam> network;
  const MlpProblem& problem;
  const MlpJob& job;

  __device__ __forceinline__ void train(const Lap& lap, double& loss) {
    if constexpr (kDescends) {
      descend(loss);
    } else {
      network.train(lap.epoch, lap.positions.begin, lap.positions.end, lap.order, loss);
    }
  }

  __device__ __forceinline__ void descend(double& loss) {
    BlockTeam team;
    const int events = problem.train.count;
    const double total = descend_epoch(team, job, events, [&] {
      double own = 0;
      network.read_weights();
      network.train(0, 0, events, EventOrder{{}, 0}, own);
      return team.sum(own);
    });
    network.read_weights();
    if (team.leads()) loss += total;
  }

  __device__ __forceinline__ void validate(Stretch events) {
    network.predict(problem.validation.inputs, events.end - events.begin,
                    row_of(job.outputs, events.begin, problem.validation.output_count));
  }
};

__global__ void initialise(const __grid_constant__ MlpLaunch launch) {
  BlockTeam team;
  draw_initial_weights(team, launch.jobs[blockIdx.x]);
  balance_initial_terms(team, launch.jobs[blockIdx.x]);
}

__global__ void __launch_bounds__(kThreads) inspect(const __grid_constant__ MlpLaunch launch) {
  BlockTeam team;
  measure_saturation(team, launch.problem.train, launch.jobs[blockIdx.x]);
  rank_best_epoch(team, launch.problem, launch.jobs[blockIdx.x]);
}

template <bool kDescends>
__global__ void __launch_bounds__(kThreads, kDenseBlocks)
    train(const __grid_constant__ MlpLaunch launch) {
  __shared__ MlpJob on_chip;
  const MlpJob& job = launch.jobs[blockIdx.x];
  const DensePlan plan = DensePlan::of(job.shape, launch.shared_capacity);
  BlockTeam team;
  if (team.leads()) {
    on_chip = job;
    on_chip.weights = placed(plan.weights, job.weights);
    on_chip.first_moments = placed(plan.first_moments, job.first_moments);
    on_chip.second_moments = placed(plan.second_moments, job.second_moments);
  }
  team.sync();
  copy_state(job, on_chip);
  float* buffers = working_memory(job);
  float* gradient = buffers + DenseLayout<kCudaChunkRows>::of(job.shape).size;
  WindowedNetwork<kDescends> network{{team, launch.problem, on_chip, placed(plan.buffers, buffers),
                                      placed(plan.gradient, gradient)},
                                     launch.problem,
                                     on_chip};
  run_window<1>(network, launch, &on_chip);
  team.sync();
  copy_state(on_chip, job);
}

}  // namespace

MlpKernel initialise_kernel() { return ptx::entry(initialise); }
MlpKernel inspect_kernel() { return ptx::entry(inspect); }
MlpKernel dense_kernel() { return ptx::entry(train<false>); }
MlpKernel descent_kernel() { return ptx::entry(train<true>); }

}  // namespace lockstep::kernels
