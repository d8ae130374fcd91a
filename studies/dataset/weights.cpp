#include "studies/dataset/weights.hpp"

#include <cmath>
#include <numeric>

namespace lockstep {
namespace {

void check_sums(const Sample& sample, std::string_view part, const Target& target,
                const std::string& location) {
  const auto check = [&](double sum, size_t count, const std::string& of_class) {
    if (count == 0 || (sum > 0 && std::isfinite(sum))) return;
    refuse(
        "{}the weights of the {} {}{} sum to {:.6g}, and must sum to more than 0. Check the "
        "column. "
        "If negative weights cancel the others by chance, use more events or another seed.",
        location, with_commas(count), fmt::format("{} event{}", part, count == 1 ? "" : "s"),
        of_class, sum);
  };
  if (target.task != Task::kClassification) {
    check(std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0), sample.size(), "");
    return;
  }
  const std::vector<size_t> counts = sample.class_counts(target.classes.size());
  const std::vector<double> sums = sample.class_weights(target.classes.size());
  for (size_t k = 0; k < sums.size(); ++k) {
    check(sums[k], counts[k], " of class " + quote(target.classes[k]));
  }
}

void treat_negative_weights(Sample& train, std::optional<NegativeWeights> policy,
                            const Warn& warn) {
  size_t negative = 0;
  for (double& weight : train.weights) {
    if (weight >= 0) continue;
    ++negative;
    if (policy == NegativeWeights::kAbsolute) weight = -weight;
    if (policy == NegativeWeights::kIgnore) weight = 0;
  }
  if (negative == 0 || policy) return;
  warn(
      fmt::format("the weight is negative in {}, and the loss keeps that sign. Set "
                  "data.negative_weights to keep, absolute or ignore to choose.",
                  counted(negative, "training event")));
}

}  // namespace

void prepare_weights(Events& events, const DataSpec& spec, const Warn& warn) {
  Folds& folds = events.folds;
  const std::string location = spec.weight ? spec.weight->place() + ": " : "";
  check_sums(events.train, "training", events.target, location);
  check_sums(events.validation, "validation", events.target, location);
  check_sums(events.test, "test", events.target, location);
  for (int fold = 0; fold < folds.count; ++fold) {
    check_sums(events.train.without_features().select(folds.validation_rows(fold)),
               fmt::format("fold {}", fold), events.target, location);
  }
  if (folds.count > 0) folds.scoring_weights = events.train.weights;
  treat_negative_weights(events.train, spec.negative_weights, warn);
  if (folds.scoring_weights == events.train.weights) folds.scoring_weights = {};
  folds.balanced = spec.balance_classes;
  if (!spec.balance_classes) return;
  for (Sample* sample : {&events.train, &events.validation, &events.test}) {
    sample->balance(events.target.classes.size());
  }
}

}  // namespace lockstep
