// Host work on several threads.
#pragma once

#include <functional>

namespace lockstep {

// For the whole process. 0 stands for all that it may use, which is the default.
void limit_host_threads(int threads);
size_t host_threads();

// Calls task(0) to task(count - 1) in any order. If some throw, it throws what the lowest did.
// `bytes` is about how much they go through together: a little is not worth starting threads for.
void in_parallel(size_t count, size_t bytes, const std::function<void(size_t)>& task);

}  // namespace lockstep
