// Times the sampler of Bayesian networks through the engine, as a study of step sizes runs it.
#pragma once

#include "tools/bench/bench.hpp"

namespace lockstep::bench {

struct ChainWorkload {
  std::string name;
  size_t gpu_chains, cpu_chains;
};

const std::vector<ChainWorkload>& chain_workloads();

// Of a round of trajectories: the median of those after the first.
struct ChainTiming {
  std::string device;
  size_t chains = 0;
  double seconds = 0;
  double first_seconds = 0;
  double gradients = 0;
  double flops = 0;
  double acceptance = 0;  // the least of any trial
  double r2 = 0;          // likewise
};

// Throws std::runtime_error, naming `what`, unless the chains moved and learned.
ChainTiming time_chains(std::string_view what, size_t chains, const Rig& rig);

}  // namespace lockstep::bench
