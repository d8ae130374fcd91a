#include "base/system/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

namespace lockstep::inline base {
namespace {

constexpr int kMaxThreads = 16;  // Memory and disks cannot feed more.
constexpr size_t kMinBytesPerThread = size_t{1} << 20;

std::atomic<int> thread_limit = 0;
thread_local bool is_in_parallel = false;  // If it is set, the other threads are busy too.

}  // namespace

void limit_host_threads(int threads) { thread_limit = threads; }

size_t host_threads() {
  const int limit = thread_limit;
  return std::min(limit > 0 ? limit : omp_get_max_threads(), kMaxThreads);
}

std::launch side_work(bool may_overlap) {
  return may_overlap && host_threads() > 1 ? std::launch::async : std::launch::deferred;
}

// OpenMP's threads would spin through the serial work between calls.
void in_parallel(size_t count, size_t bytes, const std::function<void(size_t)>& task) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<size_t> next = 0;
  const size_t threads =
      is_in_parallel ? 1 : std::min({count, host_threads(), 1 + bytes / kMinBytesPerThread});
  const auto work = [&] {
    const bool was_in_parallel = std::exchange(is_in_parallel, is_in_parallel || threads > 1);
    for (size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    }
    is_in_parallel = was_in_parallel;
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < threads) helpers.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace lockstep::inline base
