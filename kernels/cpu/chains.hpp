// Markov chains on the CPU's threads, for any target.
#pragma once

#include <vector>

#include "kernels/common/hmc/run_chains.hpp"
#include "kernels/common/hmc/solo.hpp"

namespace lockstep::kernels {

// Threads take the jobs in order. If some throw, it throws what one of them did.
void for_each_chain(std::span<const ChainJob> jobs, int threads,
                    const std::function<void(const ChainJob&)>& run);

template <class Target>
void run_on_this_thread(const Target& target, const ChainJob& job) {
  using Real = typename Target::Real;
  std::vector<Real> memory(size_t{ChainState<Real>::kArrays} * job.dimension);
  run_alone(target, job, memory.data());
}

// A thread for each chain.
template <class Target>
RunChains chains_on_cpu(Target target, int threads) {
  return [=](std::span<const ChainJob> jobs) {
    for_each_chain(jobs, threads, [&](const ChainJob& job) { run_on_this_thread(target, job); });
  };
}

}  // namespace lockstep::kernels
