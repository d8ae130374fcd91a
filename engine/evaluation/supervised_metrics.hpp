// This file names and declares the metrics of classifiers and regressors.
#pragma once

#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"
#include "kernels/common/metrics/metrics.hpp"

namespace lockstep::engine {

// Only the host measures these two.
constexpr const char* kF1 = "f1";
constexpr const char* kThreshold = "threshold";

// A family that `follows_objective` trains for any RegressionGoal and chooses a Decision, and so
// has further metrics.
std::vector<MetricInfo> supervised_metrics(Task task, bool follows_objective = false);
// The names are in the order of kernels::LossKind.
Names loss_names();
// Returns the loss that trains a regression for this objective.
kernels::LossKind loss_for(std::string_view objective);
// Returns the metric that is the mean of the target's own loss.
kernels::Metric loss_metric(const Target& target);
std::string default_supervised_objective(const Target& target);
// Returns the objective if predictions alone can measure it, and else the default objective.
const MetricInfo& prediction_metric(const Target& target, std::string_view objective);

// Returns nothing unless the kernels have that metric.
std::optional<kernels::Metric> find_metric(std::string_view name);
kernels::Metric metric_named(std::string_view name);
const std::string& name_of(kernels::Metric metric);
Metrics name_scores(const Target& target, const kernels::Scores& scores);

}  // namespace lockstep::engine
