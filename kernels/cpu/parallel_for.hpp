#pragma once

namespace lockstep::kernels {

// Threads take the items in order. One that finds none left helps with what the others share out.
template <class Queue, class Run>
void spread(const Queue& queue, int threads, Run run) {
#pragma omp parallel num_threads(threads)
#pragma omp for schedule(dynamic, 1)
  for (const auto& item : queue) run(item);
}

}  // namespace lockstep::kernels
