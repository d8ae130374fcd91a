// The benchmark's populations and events. docs/performance.md describes them.
#pragma once

#include "engine/events.hpp"
#include "search/config.hpp"

namespace lockstep {

struct Workload {
  std::string name;
  std::vector<Layers> (*networks)(size_t population);  // their hidden layers
};

const std::vector<Workload>& workloads();

// Normal inputs, labelled by x0 * x1 + x2 > 0.
Events benchmark_events();

// Each network with tanh, Adam, batches of 64, and its own constant learning rate.
std::vector<Config> benchmark_configs(const std::vector<Layers>& networks, int epochs);

}  // namespace lockstep
