// This computes every metric from its definition, in float64 and without sorting.
#pragma once

#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"

namespace lockstep::test {

// `predictions` has the columns that `lockstep predict` prints.
Metrics reference_metrics(const Target& target, const Sample& truth, const Table& predictions);

}  // namespace lockstep::test
