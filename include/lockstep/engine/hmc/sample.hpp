// Samples a target of your own. docs/targets.md shows how.
#pragma once

#include "engine/hmc/sampling.hpp"
#include "engine/hmc/settings.hpp"

namespace lockstep::hmc {

struct Problem {
  int dimension = 0;
  // From kernels::chains_on_cpu or kernels::chains_on_gpu, as the device is.
  kernels::RunChains chains;
  uint64_t seed = 0;
  // [chain][dimension], or one point for all. If empty, each coordinate is uniform from -2 to 2.
  std::vector<double> starts;
  // What is diagnosed, and kept beside the positions. Without any, the coordinates themselves.
  size_t quantity_count = 0;
  Probes::Measure quantities;  // which may be called from several threads
};

struct Posterior {
  Draws draws;
  Mixing mixing;          // whose probes are the quantities
  Trajectory trajectory;  // as it was given or tuned
};

// Throws InputError if the problem or the settings make no sense.
Posterior sample(const Problem& problem, const Settings& settings, kernels::Device& device);

}  // namespace lockstep::hmc
