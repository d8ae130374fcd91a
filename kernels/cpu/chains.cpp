#include "lockstep/kernels/cpu/chains.hpp"

#include <exception>

#include "kernels/cpu/thread_support.hpp"

namespace lockstep::kernels::cpu {

void ChainThreads::for_each(std::span<const ChainJob> jobs,
                            const std::function<void(const ChainJob&)>& run) {
  // On a busy machine, threads can wait milliseconds for each other.
  constexpr double kSecondsWorthThreads = 300e-6;
  double steps = 0;
  for (const ChainJob& job : jobs) steps += job.count * job.trajectory.steps + 1;
  double seconds = 0;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads_) if (steps * seconds_per_step_ > kSecondsWorthThreads)
#pragma omp for schedule(dynamic, 1) reduction(+ : seconds)
  for (const ChainJob& job : jobs) {
    const double start = steady_seconds();
    try {
      run(job);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
    seconds += steady_seconds() - start;
  }
  seconds_per_step_ = seconds / steps;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lockstep::kernels::cpu
