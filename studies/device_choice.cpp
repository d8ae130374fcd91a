#include "studies/device_choice.hpp"

#include <algorithm>

namespace lockstep {
namespace {

constexpr double kSecondsToOpenGpu = 0.3;
constexpr double kGpuCandidates = 128;  // So many train at once, each as fast as alone.
constexpr int kSampleSize = 64;

// A grid's first candidates all come from one corner, so the sample is drawn at random.
CostEstimate mean_cost(const Study& study) {
  const std::vector<Proposal> sample = make_random(study.space, {})->ask(kSampleSize);
  CostEstimate mean{};
  for (const Proposal& proposal : sample) {
    const CostEstimate cost =
        study.family->estimate_cost(proposal.config, study.events, study.settings);
    mean.cpu_seconds += cost.cpu_seconds / static_cast<double>(sample.size());
    mean.gpu_seconds += cost.gpu_seconds / static_cast<double>(sample.size());
  }
  return mean;
}

}  // namespace

bool is_sooner_on_cpu(const Study& study, size_t threads) {
  double trials = study.space_size();
  if (study.budget.trials) trials = std::min(trials, static_cast<double>(*study.budget.trials));
  const double concurrent = study.scored_folds * std::min<double>(trials, study.search.population);
  trials *= study.scored_folds;
  if (const std::optional<FinalSettings>& final = study.final) {
    trials += std::min<double>(final->finalists, trials) * final->seeds * study.events.fold_count();
  }
  const CostEstimate cost = mean_cost(study);
  const double cpu_rate = std::min(concurrent, static_cast<double>(threads)) / cost.cpu_seconds;
  const double gpu_rate = std::min(concurrent, kGpuCandidates) / cost.gpu_seconds;
  const double cpu_seconds = std::min(trials / cpu_rate, study.budget.seconds.value_or(INFINITY));
  // The CPU wins if the GPU, once open, would not finish as many trials in the CPU's time.
  return cpu_rate > 0 && cpu_rate >= gpu_rate * (1 - kSecondsToOpenGpu / cpu_seconds);
}

}  // namespace lockstep
