// How far a score could move with other events of the same kind.
#pragma once

#include "engine/predictions.hpp"
#include "results/conclusion.hpp"

namespace lockstep {

constexpr size_t kFewestToResample = 20;

// The central 95% of the metric over resamples of the events. None where resamples cannot show it:
// with few events, or a score that none of them moves.
// `score` is its value on the events as they are. The same seed gives every model the same
// resamples.
std::optional<Interval> bootstrap_interval(const Target& target, const Sample& sample,
                                           const Predictions& predictions, const Measurement& score,
                                           uint64_t seed);

}  // namespace lockstep
