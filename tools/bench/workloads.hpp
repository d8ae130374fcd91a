// This header declares the benchmark's workloads and sweeps, which docs/internals/benchmarks.md
// describes.
#pragma once

#include "tools/bench/bench.hpp"

namespace lockstep::bench {

// Learning rates are constant in time, and log-spaced over the population.
struct TrainingSettings {
  std::string activation = "tanh";
  std::string optimizer = "adam";
  int batch_size = 64;
  double min_rate = 1e-4;
  double max_rate = 1e-2;
};

std::vector<search::Config> learning_rate_scan(const std::vector<search::Layers>& shapes,
                                               const TrainingSettings& training);

constexpr size_t kGpuPopulation = 1056;

// This says on which devices a workload runs when the command names none.
enum class RunsByDefault { kEverywhere, kOnGpus, kNowhere };

struct Workload {
  std::string name;
  std::function<std::vector<TrainingCase>(size_t networks)> cases;
  size_t gpu_networks = kGpuPopulation;  // per case
  RunsByDefault runs_by_default = RunsByDefault::kEverywhere;

  size_t networks_on(const BenchContext& context) const {
    return std::max<size_t>((gpu_networks + context.scale() / 2) / context.scale(), 1);
  }
  bool runs_by_default_on(const BenchContext& context) const {
    return runs_by_default == RunsByDefault::kEverywhere ||
           (runs_by_default == RunsByDefault::kOnGpus && !context.is_cpu());
  }
};

const std::vector<Workload>& workloads();

// A Sweep doubles one size from point to point, to show where the rate falls.
struct Sweep {
  std::string name;
  size_t smallest, largest;
  TrainingCase (*at)(size_t size, size_t scale);  // `scale` is BenchContext::scale().
};

const std::vector<Sweep>& sweeps();

struct ChainWorkload {
  std::string name;
  size_t gpu_chains, cpu_chains;
  bool is_deep =
      false;  // If set, the network and its noise are those that `tune` typically samples.
};

const std::vector<ChainWorkload>& chain_workloads();

// The times are per round of trajectories, and `seconds` is the median of those after the first.
struct ChainTiming {
  std::string device;
  size_t chains = 0;
  double seconds = 0;
  double first_seconds = 0;
  double gradients = 0;
  double flops = 0;
  double acceptance = 1, r2 = 1;  // Each is the minimum over the trials.
};

// Throws std::runtime_error, naming the workload, unless the chains moved and learned.
ChainTiming time_chains(const ChainWorkload& workload, size_t chains, const BenchContext& context);

// A DensityWorkload fits the four-species likelihood or, if it has components, full-covariance
// mixtures.
struct DensityWorkload {
  std::string name;
  size_t events;
  size_t components = 0, dimensions = 0;
};

const std::vector<DensityWorkload>& density_workloads();

// A DensitySweep doubles one field of a workload from point to point.
struct DensitySweep {
  std::string name;
  size_t smallest, largest;
  DensityWorkload base;
  size_t DensityWorkload::*varied;
};

const std::vector<DensitySweep>& density_sweeps();

struct DensityTiming {
  std::string device;
  const char* unit;  // It is "gradients" or "em_iterations".
  double count = 0;
  double seconds = 0;
  double first_seconds = 0;  // It is the time of a short warm-up run.
};

size_t default_members(const BenchContext& context);
// Throws std::runtime_error unless the fits found the truth, or the mixtures learned.
DensityTiming time_densities(const DensityWorkload& workload, size_t members,
                             const BenchContext& context);

}  // namespace lockstep::bench
