// This file chooses the decision that is best for a metric, from predictions out of fold.
#pragma once

#include "engine/evaluation/predictions.hpp"

namespace lockstep::engine {

// Returns whether the metric measures the classes that are predicted, or the events beyond a cut.
bool has_threshold(std::string_view metric);

// `metrics` are those of the same events, and give the best cut of a significance.
Decision choose_decision(const Target& target, const std::string& metric, const Sample& labels,
                         const Predictions& predictions, const Metrics& metrics);

}  // namespace lockstep::engine
