// Times fits and mixtures through the engine, as a study runs them.
#pragma once

#include "tools/bench/bench.hpp"

namespace lockstep::bench {

// A population of fits of the four-species model or, with components, of full mixtures.
struct DensityWorkload {
  std::string name;
  size_t events;
  int components = 0;
  int dimensions = 0;
};

const std::vector<DensityWorkload>& density_workloads();

// One size of a workload, in powers of two.
struct DensitySweep {
  std::string name;
  size_t smallest, largest;
  std::function<DensityWorkload(size_t)> at;
};

const std::vector<DensitySweep>& density_sweeps();

struct DensityTiming {
  std::string device;
  const char* unit;  // what is counted: "gradients" or "em_iterations"
  double count = 0;
  double seconds = 0;
  double first_seconds = 0;  // of a short run before it
};

size_t usual_members(const Rig& rig);
// Throws std::runtime_error unless the fits found the truth, or the mixtures learned.
DensityTiming time_densities(const DensityWorkload& workload, size_t members, const Rig& rig);

}  // namespace lockstep::bench
