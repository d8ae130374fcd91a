// The benchmark's workloads. docs/benchmarks.md describes them.
#pragma once

#include "tools/bench/bench.hpp"

namespace lockstep::bench {

constexpr size_t kGpuPopulation = 1056;

// Where a workload runs without being named.
enum class Usual { kEverywhere, kOnGpus, kNowhere };

struct Workload {
  std::string name;
  std::function<std::vector<Exercise>(size_t networks)> exercises;
  size_t gpu_networks = kGpuPopulation;  // in each exercise
  Usual usual = Usual::kEverywhere;

  size_t networks_on(const Rig& rig) const {
    return std::max<size_t>(gpu_networks / rig.scale(), 1);
  }
  bool is_usual_on(const Rig& rig) const {
    return usual == Usual::kEverywhere || (usual == Usual::kOnGpus && !rig.is_cpu());
  }
};

const std::vector<Workload>& workloads();

}  // namespace lockstep::bench
