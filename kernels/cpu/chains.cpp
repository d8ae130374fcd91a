#include "kernels/cpu/chains.hpp"

#include <exception>

namespace lockstep::kernels {

void for_each_chain(std::span<const ChainJob> jobs, int threads,
                    const std::function<void(const ChainJob&)>& run) {
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
#pragma omp for schedule(dynamic, 1)
  for (const ChainJob& job : jobs) {
    try {
      run(job);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lockstep::kernels
