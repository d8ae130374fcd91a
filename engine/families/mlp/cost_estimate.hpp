// About how long a network takes to train, before there is a device to try it on.
#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

struct Workload {
  size_t events;
  int inputs, outputs;
};

CostEstimate estimate_cost(const Config& config, const Workload& workload, const Config& settings);
CostEstimate estimate_cost(const Config& config, const Events& events, const Config& settings);

}  // namespace lockstep::mlp
