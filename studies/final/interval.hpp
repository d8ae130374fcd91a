// How far a score could move with other events of the same kind.
#pragma once

#include "engine/evaluation/scorer.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep {

// The events that a score is measured on.
struct ScoredEvents {
  const Target& target;
  const Sample& sample;
  // Events with equal numbers here are not independent. Empty if all are.
  std::span<const uint64_t> clusters;
};

// The 95% interval of a metric. None where the events cannot show it: if they, their clusters, a
// class or those beyond a working point are few, or if no weighting of them moves the score.
// The same seed gives every model the same replicates.
std::optional<Interval> interval_of(const MetricInfo& metric, const Scorer::Measure& measure,
                                    const ScoredEvents& events, uint64_t seed);

}  // namespace lockstep
