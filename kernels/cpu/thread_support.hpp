// These parts of a CPU team are the same for every instruction set, and are compiled once.
#pragma once

#include "kernels/common/metrics/ranking.hpp"

namespace lockstep::kernels {
class StopSignal;
}

namespace lockstep::kernels::cpu {

// Treats subnormal numbers as zero on this thread while it lives. The moments of a dead unit decay
// into that range and stay there, and many processors then take a hundred times longer.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  uint64_t saved_;
};

// Runs parts as OpenMP tasks, which idle threads take up, and waits for them.
void run_as_tasks(int parts, void (*run)(const void* context, int part), const void* context);

// Calls run(part) for independent parts, on any thread. `work` is in vector instructions, roughly.
template <class Run>
LOCKSTEP_PORTABLE void run_tasks(int parts, double work, const Run& run) {
  constexpr double kMinParallelWork = 200e3;
  if (parts > 1 && work >= kMinParallelWork) {
    run_as_tasks(
        parts, [](const void* context, int part) { (*static_cast<const Run*>(context))(part); },
        &run);
  } else {
    for (int part = 0; part < parts; ++part) run(part);
  }
}

// Sorts stably by key. `spare` has room for `count` items.
void radix_sort(RankedEvent* items, RankedEvent* spare, int count);

double steady_seconds();

// This keeps device.hpp and its templates out of the code for each instruction set.
bool is_raised(const StopSignal& stop);

}  // namespace lockstep::kernels::cpu
