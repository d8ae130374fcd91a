// This header runs Markov chains on a GPU, for any target. Include it in a .cu file.
//
// Mapping: a chain has a thread if its target's functions take no team, and else a block.
// Layout:  the chains' states lie one after another in global memory.
#pragma once

#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/hmc/run_chains.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/cuda/runtime/block_team.cuh"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

template <class Target>
struct ChainsLaunch {
  Target target;
  const ChainJob* jobs;
  int count;
  typename Target::Real* states;
  int stride;
};

template <class Target>
__global__ void run_target_chains(const __grid_constant__ ChainsLaunch<Target> launch) {
  const int chain = SerialTarget<Target> ? blockIdx.x * blockDim.x + threadIdx.x : blockIdx.x;
  if (chain >= launch.count) return;
  const ChainJob job = launch.jobs[chain];
  auto* state = row_of(launch.states, chain, launch.stride);
  if constexpr (SerialTarget<Target>) {
    run_serial_chain(launch.target, job, state);
  } else {
    BlockTeam team;
    HmcSampler<BlockTeam, const Target>(team, launch.target, job, state).run();
  }
}

// The target is copied to the GPU byte for byte, so any pointer in it must be into the device's
// memory. The device must outlive the result.
template <class Target>
RunChains chains_on_gpu(Target target, Device& device) {
  using Real = typename Target::Real;
  static_assert(std::is_trivially_copyable_v<Target>);
  const auto table = std::make_shared<GrowableBuffer>(device);
  const auto states = std::make_shared<GrowableBuffer>(device);
  return [=](std::span<const ChainJob> jobs) {
    constexpr int kTeamThreads = 256;
    const int count = static_cast<int>(jobs.size());
    const int stride = ChainState<Real>::kArrays * jobs.front().dimension;
    const LaunchConfig grid = SerialTarget<Target>
                                  ? LaunchConfig{(jobs.size() - 1) / kWarpSize + 1, kWarpSize}
                                  : LaunchConfig{jobs.size(), kTeamThreads};
    launch_kernel(
        ptx::entry(run_target_chains<Target>), grid,
        {target, table->upload(jobs), count, states->reserve<Real>(jobs.size() * stride), stride});
    check(cudaStreamSynchronize(nullptr), "sampling");
  };
}

}  // namespace lockstep::kernels::cuda

namespace lockstep::kernels {
using cuda::chains_on_gpu;
}  // namespace lockstep::kernels
