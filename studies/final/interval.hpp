// This file estimates how far a score could move with other events of the same kind.
#pragma once

#include "engine/evaluation/scorer.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep::studies {

struct ScoredEvents {
  const engine::Target& target;
  const engine::Sample& sample;
  // Events with equal numbers here are not independent. It is empty if all are independent.
  std::span<const uint64_t> clusters;
};

// Returns the 95% confidence interval of a metric. There is none if no reweighting moves the score,
// or if there are too few events, clusters, events of a class or events beyond a working point. The
// same seed gives every model the same replicates.
std::optional<results::Interval> interval_of(const engine::MetricInfo& metric,
                                             const engine::Scorer::Measure& measure,
                                             const ScoredEvents& events, uint64_t seed);

}  // namespace lockstep::studies
