// Host work on several threads.
#pragma once

#include <functional>

namespace lockstep {

// For the whole process. 0 stands for all that it may use, which is the default.
void limit_host_threads(int threads);
size_t host_threads();

// Calls task(0) to task(count - 1) in any order. If some throw, it throws what the lowest did.
void in_parallel(size_t count, const std::function<void(size_t)>& task);

}  // namespace lockstep
