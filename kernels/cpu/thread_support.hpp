// The parts of a CPU team that are the same for every instruction set, compiled once.
#pragma once

#include "kernels/common/ranking.hpp"

namespace lockstep::kernels {

class StopSignal;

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

// Stable, by key. `spare` has room for `count` items.
void radix_sort(Ranked* items, Ranked* spare, int count);

double steady_seconds();

// False for null.
bool is_raised(const StopSignal* stop);

}  // namespace lockstep::kernels
