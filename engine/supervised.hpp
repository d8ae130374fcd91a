// The metrics of classifiers and regressors, by name.
#pragma once

#include "engine/events.hpp"
#include "engine/metrics.hpp"
#include "kernels/common/metrics.hpp"

namespace lockstep {

std::vector<MetricInfo> supervised_metrics(Task task);
std::string default_supervised_objective(const Target& target);

kernels::Metric metric_named(std::string_view name);
const std::string& name_of(kernels::Metric metric);
Metrics name_scores(const Target& target, const kernels::Scores& scores);

}  // namespace lockstep
