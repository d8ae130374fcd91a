#pragma once

#include <algorithm>

#include "kernels/cpu/thread_support.hpp"

namespace lockstep::kernels {

// Threads take the items in order. One that finds none left helps with what the others share out.
template <class Queue, class Run>
void spread(const Queue& queue, int threads, Run run) {
#pragma omp parallel num_threads(threads)
#pragma omp for schedule(dynamic, 1)
  for (const auto& item : queue) run(item);
}

constexpr double kWorkOfTask = 200e3;  // in vector instructions, roughly

// Calls run(part), in tasks of several where one is little work.
template <class Run>
void for_each_part(int parts, double work_of_part, const Run& run) {
  const int together = 1 + static_cast<int>(kWorkOfTask / work_of_part);
  share_out(divide_up(parts, together), parts * work_of_part, [&](int task) {
    for (int part = task * together; part < std::min(parts, (task + 1) * together); ++part) {
      run(part);
    }
  });
}

}  // namespace lockstep::kernels
