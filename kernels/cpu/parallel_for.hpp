// These loops run work on the OpenMP threads.
#pragma once

#include <algorithm>

#include "kernels/cpu/thread_support.hpp"

namespace lockstep::kernels::cpu {

// Threads take the items in order. One that finds none left helps with the others' run_tasks().
template <class Queue, class Run>
void parallel_for(const Queue& queue, int threads, Run run) {
#pragma omp parallel num_threads(threads)
#pragma omp for schedule(dynamic, 1)
  for (const auto& item : queue) run(item);
}

constexpr double kWorkPerTask = 200e3;  // in vector instructions, roughly

// Calls run(part) for each part. Parts that are little work share a task.
template <class Run>
void for_each_part(int parts, double work_of_part, const Run& run) {
  const int parts_per_task = 1 + static_cast<int>(kWorkPerTask / work_of_part);
  run_tasks(divide_up(parts, parts_per_task), parts * work_of_part, [&](int task) {
    for (int part = task * parts_per_task; part < std::min(parts, (task + 1) * parts_per_task);
         ++part) {
      run(part);
    }
  });
}

}  // namespace lockstep::kernels::cpu
