// This file takes a block's jobs through the launch's window. A Network supplies two passes.
// train(slice, loss) updates the job's state and adds this thread's part of the weighted loss.
// validate(events) follows it, and fills the job's outputs.
//
// Several jobs split a block's threads evenly. Threads of a job that needs no epoch still go
// through the passes, which must then write nothing to that job.
#pragma once

#include "kernels/common/mlp/epochs.hpp"
#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

// This function is not inlined, so that the kernels of one file share its code.
__device__ __noinline__ static void finish_block_epoch(const MlpProblem& problem, const MlpJob& job,
                                                       double own_loss) {
  BlockTeam team;
  finish_epoch(team, problem, job, team.sum(own_loss));
}

template <int kJobsPerBlock, class Network>
__device__ __forceinline__ void run_window(Network& network, const MlpLaunch& launch,
                                           const MlpJob* jobs) {
  const BlockTeam team(launch.stop);
  const Window& window = launch.window;
  const int own = kJobsPerBlock == 1 ? 0 : team.rank() * kJobsPerBlock / team.size();
  const MlpJob& job = jobs[own];
  const bool leads_job = team.rank() * kJobsPerBlock == own * team.size();

  while (__syncthreads_or(needs_epoch(job)) && (!window.repeats || !team.stop_requested())) {
    const bool active = needs_epoch(job);
    if (active && leads_job) job.progress->seconds -= team.clock();
    double loss = window.starts_epoch ? 0 : carried_losses(job)[team.rank()];
    network.train(window.slice_of(job, launch.problem.train.count), loss);
    network.validate(window.validation);

    if (active && !window.ends_epoch) carried_losses(job)[team.rank()] = loss;
    for (int m = 0; m < kJobsPerBlock && window.ends_epoch; ++m) {
      if (__syncthreads_or(own == m && active)) {
        finish_block_epoch(launch.problem, jobs[m], own == m ? loss : 0);
      }
    }
    if (active && leads_job) job.progress->seconds += team.clock();
    if (!window.repeats) return;
  }
}

}  // namespace lockstep::kernels::cuda
