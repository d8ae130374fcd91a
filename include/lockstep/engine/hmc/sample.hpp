// hmc::sample draws from a target of your own. docs/how-to/targets.md shows how.
#pragma once

#include "engine/hmc/sampling.hpp"
#include "engine/hmc/settings.hpp"

namespace lockstep::engine::hmc {

struct Problem {
  int dimension = 0;
  // It comes from kernels::chains_on_cpu or kernels::chains_on_gpu, to match the device.
  kernels::RunChains chains;
  uint64_t seed = 0;
  // They are [chain][dimension], or one point for all. By default each is uniform from -2 to 2.
  std::vector<double> starts;
  // These are diagnosed, and kept beside the positions. By default they are the coordinates.
  size_t quantity_count = 0;
  ProbeSet::Measure quantities;  // Several threads may call it at once.
};

struct Posterior {
  Draws draws;
  Mixing mixing;          // Its probes are the quantities.
  Trajectory trajectory;  // It is as it was given or tuned.
};

// Throws InputError if the problem or the settings make no sense.
Posterior sample(const Problem& problem, const Settings& settings, kernels::Device& device);

}  // namespace lockstep::engine::hmc

namespace lockstep {
namespace hmc = engine::hmc;  // NOLINT(misc-unused-alias-decls): programs use it
}  // namespace lockstep
