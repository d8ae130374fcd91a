// Times a workload through the engine that studies use.
#pragma once

#include "engine/family.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep {

struct BenchResult {
  std::string device;
  size_t networks;
  double seconds;  // the median over epochs, after the first
  double first_seconds;
  double gcups;     // 1e9 connection updates a second
  double log_loss;  // the median over networks, on the validation events
};

// Throws std::runtime_error unless the networks learned.
BenchResult run_workload(const Workload& workload, const Events& events, kernels::Device& device,
                         const std::string& precision, const Warn& warn);

}  // namespace lockstep
