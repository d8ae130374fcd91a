#include "engine/evaluation/supervised_metrics.hpp"

#include <array>
#include <stdexcept>

namespace lockstep::engine {
namespace {

using enum Direction;

MetricInfo of_cuts(const char* name, Direction direction, const char* help, double high = 1) {
  return {.name = name,
          .direction = direction,
          .help = help,
          .low = 0,
          .high = high,
          .needs_cuts = true};
}

// They are in the order of kernels::Metric.
const std::array<MetricInfo, kernels::kMetricCount>& declarations() {
  static const std::array<MetricInfo, kernels::kMetricCount> all{{
      {"log_loss", kMinimise, "The cross-entropy, in nats.", 0},
      {"accuracy", kMaximise, "The fraction of the weight that is classified correctly.", 0, 1},
      {"balanced_accuracy", kMaximise, "The mean of the classes' own accuracies.", 0, 1},
      {"auc", kMaximise,
       "The area under the ROC curve; a tie counts half. With more than two classes, the mean of "
       "each against the rest.",
       0, 1},
      {"average_precision", kMaximise,
       "Precision, averaged over the signal's recall. With more than two classes, the mean of each "
       "against the rest.",
       0, 1},
      {"rmse", kMinimise,
       "The root mean squared error in the target's units, averaged over targets.", 0},
      {"mae", kMinimise, "The mean absolute error in the target's units, averaged over targets.",
       0},
      {"r2", kMaximise, "The fraction of variance explained, averaged over targets.", -HUGE_VAL, 1},
      {"quantile_loss", kMinimise,
       "The pinball loss at `regression.quantile`, in the target's units.", 0},
      {"poisson_deviance", kMinimise,
       "The mean of 2 (y ln(y / p) - y + p), for a target y and a positive prediction p.", 0},
      {"tweedie_deviance", kMinimise,
       "The mean of 4 (sqrt(y) - sqrt(p))^2 / sqrt(p), which is Tweedie's deviance of power 1.5.",
       0},
      of_cuts("signal_efficiency", kMaximise,
              "The signal efficiency at the cut that keeps `physics.background_efficiency`."),
      of_cuts(
          "background_rejection", kMaximise,
          "1 minus the background efficiency, at the cut that keeps `physics.signal_efficiency`."),
      of_cuts("separation", kMaximise,
              "Half the sum of (s - b)^2 / (s + b) over 40 equal bins of probability, where each "
              "class sums to 1. The probabilities are those of classes with equal weights."),
      of_cuts("significance", kMaximise,
              "s / sqrt(s + b), at the best cut on the validation events.", HUGE_VAL),
      of_cuts("ams", kMaximise,
              "The approximate median significance, sqrt(2 ((s + b) ln(1 + s / b) - s)), at its "
              "best cut. "
              "`physics.ams_regulariser` is added to b.",
              HUGE_VAL),
      of_cuts("significance_cut", kNone,
              "The best cut for `significance`. It keeps the events with at least this probability "
              "of signal."),
      of_cuts("ams_cut", kNone, "The best cut for `ams`."),
  }};
  return all;
}

const std::array<MetricInfo, 2>& decision_metrics() {
  static const std::array<MetricInfo, 2> all{
      {{kF1, kMaximise,
        "The harmonic mean of the signal's precision and recall. With more than two classes, the "
        "mean over them. It is measured if the study has a [threshold](classification.md).",
        0, 1},
       {kThreshold, kNone, "An event is predicted as signal from this probability on."}}};
  return all;
}

bool belongs_to(Task task, size_t metric) {
  return (metric >= kernels::kRmse && metric <= kernels::kTweedieDeviance) ==
         (task == Task::kRegression);
}

bool is_measured(const Target& target, size_t metric) {
  if (!belongs_to(target.task, metric)) return false;
  if (metric == kernels::kQuantileLoss) return target.regression.quantile.has_value();
  if (metric == kernels::kPoissonDeviance || metric == kernels::kTweedieDeviance) {
    return target.regression.is_positive;
  }
  return target.cuts.enabled || !declarations()[metric].needs_cuts;
}

// Each of a regression's losses trains for its own metric.
constexpr std::array<std::pair<kernels::LossKind, kernels::Metric>, 5> kMetricsOfLosses{
    {{kernels::LossKind::kSquaredError, kernels::kRmse},
     {kernels::LossKind::kAbsoluteError, kernels::kMae},
     {kernels::LossKind::kQuantile, kernels::kQuantileLoss},
     {kernels::LossKind::kPoisson, kernels::kPoissonDeviance},
     {kernels::LossKind::kTweedie, kernels::kTweedieDeviance}}};

}  // namespace

std::vector<MetricInfo> supervised_metrics(Task task, bool follows_objective) {
  std::vector<MetricInfo> metrics;
  for (size_t m = 0; m < kernels::kMetricCount; ++m) {
    const bool has_own_loss = m >= kernels::kQuantileLoss && m <= kernels::kTweedieDeviance;
    if (belongs_to(task, m) && (follows_objective || !has_own_loss)) {
      metrics.push_back(declarations()[m]);
    }
  }
  if (follows_objective && task == Task::kClassification) {
    metrics.insert(metrics.end(), decision_metrics().begin(), decision_metrics().end());
  }
  return metrics;
}

Names loss_names() {
  return {"cross_entropy", "squared_error", "absolute_error", "quantile", "poisson", "tweedie"};
}

kernels::LossKind loss_for(std::string_view objective) {
  for (const auto& [loss, metric] : kMetricsOfLosses) {
    if (name_of(metric) == objective) return loss;
  }
  return kernels::LossKind::kSquaredError;
}

kernels::Metric loss_metric(const Target& target) {
  for (const auto& [loss, metric] : kMetricsOfLosses) {
    if (target.task == Task::kRegression && loss == target.regression.loss) return metric;
  }
  return kernels::kLogLoss;
}

std::string default_supervised_objective(const Target& target) {
  if (target.regression.quantile) return name_of(kernels::kQuantileLoss);
  if (target.task == Task::kRegression) return name_of(kernels::kRmse);
  return name_of(target.is_binary() ? kernels::kAuc : kernels::kLogLoss);
}

const MetricInfo& prediction_metric(const Target& target, std::string_view objective) {
  if (objective == kF1) return decision_metrics().front();
  const MetricInfo* found = find_named(declarations(), objective);
  return found != nullptr ? *found
                          : declarations()[metric_named(default_supervised_objective(target))];
}

std::optional<kernels::Metric> find_metric(std::string_view name) {
  const MetricInfo* found = find_named(declarations(), name);
  if (found == nullptr) return std::nullopt;
  return static_cast<kernels::Metric>(found - declarations().data());
}

kernels::Metric metric_named(std::string_view name) {
  const std::optional<kernels::Metric> found = find_metric(name);
  if (!found) throw std::out_of_range("no metric is called " + std::string(name));
  return *found;
}

const std::string& name_of(kernels::Metric metric) { return declarations()[metric].name; }

Metrics name_scores(const Target& target, const kernels::Scores& scores) {
  Metrics metrics;
  for (size_t m = 0; m < kernels::kMetricCount; ++m) {
    if (is_measured(target, m)) metrics.push_back({declarations()[m].name, scores.of[m]});
  }
  return metrics;
}

}  // namespace lockstep::engine
