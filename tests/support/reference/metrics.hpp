// This computes every metric from its definition, in float64 and without sorting.
#pragma once

#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"

namespace lockstep::test {

// `predictions` has the columns that `lockstep predict` prints.
engine::Metrics reference_metrics(const engine::Target& target, const engine::Sample& truth,
                                  const Table& predictions);

// Returns a regression's loss of a prediction p for a target y.
double reference_loss(std::string_view name, double quantile, double p, double y);

}  // namespace lockstep::test
