// This computes every metric from its definition, in float64 and without sorting.
#pragma once

#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"

namespace lockstep::test {

// `predictions` has the columns that `lockstep predict` prints.
engine::Metrics reference_metrics(const engine::Target& target, const engine::Sample& truth,
                                  const Table& predictions);

}  // namespace lockstep::test
