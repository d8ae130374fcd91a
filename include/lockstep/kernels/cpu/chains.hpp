// This header runs the Markov chains of any target on the CPU's threads.
#pragma once

#include <vector>

#include "kernels/common/hmc/run_chains.hpp"
#include "kernels/common/hmc/single_thread.hpp"

namespace lockstep::kernels::cpu {

class ChainThreads {
 public:
  explicit ChainThreads(int threads) : threads_(threads) {}

  int count() const { return threads_; }
  // Threads take the jobs in order. If some throw, it throws what one of them did.
  void for_each(std::span<const ChainJob> jobs, const std::function<void(const ChainJob&)>& run);

 private:
  int threads_;
  double seconds_per_step_ = 1;  // The last call's speed tells whether one thread will do.
};

template <class Target>
void run_on_this_thread(const Target& target, const ChainJob& job) {
  using Real = typename Target::Real;
  std::vector<Real> memory(size_t{ChainState<Real>::kArrays} * job.dimension);
  run_serial_chain(target, job, memory.data());
}

// Returns a runner that gives each chain one thread.
template <class Target>
RunChains chains_on_cpu(Target target, int threads) {
  return [=, pool = ChainThreads(threads)](std::span<const ChainJob> jobs) mutable {
    pool.for_each(jobs, [&](const ChainJob& job) { run_on_this_thread(target, job); });
  };
}

}  // namespace lockstep::kernels::cpu

namespace lockstep::kernels {
using cpu::chains_on_cpu;
}  // namespace lockstep::kernels
