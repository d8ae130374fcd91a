// This file runs host work on several threads.
#pragma once

#include <functional>
#include <future>

namespace lockstep::inline base {

// Sets the limit for the whole process. The default, 0, allows all the threads that it may use.
void limit_host_threads(int threads);
size_t host_threads();

// Returns how std::async should run work beside this thread's: at once, if it may and another
// thread is allowed, and otherwise when its result is needed.
std::launch side_work(bool may_overlap = true);

// Calls task(0) to task(count - 1) in any order. If some throw, it rethrows the exception of the
// lowest index. `bytes` is roughly how much data they process in all, so that small jobs start no
// threads.
void in_parallel(size_t count, size_t bytes, const std::function<void(size_t)>& task);

}  // namespace lockstep::inline base
