#include "studies/tune/target_shape.hpp"

#include "engine/data/encoding.hpp"
#include "engine/evaluation/supervised_metrics.hpp"

namespace lockstep::studies {

std::optional<std::string> objective_of_positive_target(const engine::Events& events) {
  constexpr double kMaxMean = 3;  // From so many standard deviations, no prediction comes near 0.
  constexpr double kSkewnessOfCounts = 0.5;
  constexpr double kSkewnessOfLongTail = 3;
  if (events.target.task != engine::Task::kRegression || events.has_negative_target()) return {};
  const std::vector<engine::Scaling> scalings =
      engine::Encoding::fit_targets(events.target, events.train).target_scalings;
  if (std::ranges::all_of(scalings, [](const engine::Scaling& one) {
        return one.offset == 0 || one.offset > kMaxMean * one.unit;
      })) {
    return {};
  }
  const std::vector<double>& targets = events.train.targets;
  std::vector<double> skewnesses(scalings.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    const size_t k = i % scalings.size();
    skewnesses[k] +=
        std::pow(scalings[k].apply(targets[i]), 3) / static_cast<double>(events.train.size());
  }
  const double skewness = std::ranges::min(skewnesses);
  const bool are_counts =
      skewness > kSkewnessOfCounts && std::ranges::min(targets) == 0 &&
      std::ranges::all_of(targets, [](double value) { return value == std::floor(value); });
  if (are_counts) return engine::name_of(kernels::kPoissonDeviance);
  return engine::name_of(skewness > kSkewnessOfLongTail ? kernels::kTweedieDeviance
                                                        : kernels::kRmse);
}

}  // namespace lockstep::studies
