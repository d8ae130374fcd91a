// How far a score could move with other events of the same kind.
#pragma once

#include "engine/predictions.hpp"
#include "results/conclusion.hpp"

namespace lockstep {

// The central 95% of the metric over resamples of the events. None if most leave it undefined.
// `score` is its value on the events as they are. The same seed gives every model the same
// resamples.
std::optional<Interval> bootstrap_interval(const Target& target, const Sample& sample,
                                           const Predictions& predictions, const Measurement& score,
                                           uint64_t seed);

}  // namespace lockstep
