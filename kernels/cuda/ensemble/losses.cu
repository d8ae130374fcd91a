// This kernel finds the loss of each subset's ensemble with each candidate added.
#include "kernels/cuda/ensemble/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {
namespace {

__global__ void find_losses(const __grid_constant__ SelectionLaunch launch) {
  const SelectionStep& step = launch.step;
  const int subset = blockIdx.x / step.candidates;
  const float* values = row_of(step.values, blockIdx.x % step.candidates, step.count);
  const float* factors = row_of(step.factors, subset, step.count);
  const float* sums = row_of(step.sums, subset, step.count);
  float own = 0;
  BlockTeam::for_each(step.count, [&](int i) {
    own += step.weighted_loss<PreciseMath>(values[i], factors[i], sums[i], step.targets[i]);
  });
  const double total = BlockTeam::sum(own);
  if (BlockTeam::leads()) launch.losses[blockIdx.x] = static_cast<float>(total);
}

}  // namespace

Kernel<SelectionLaunch> selection_kernel() { return ptx::entry(find_losses); }

}  // namespace lockstep::kernels::cuda
