// This file tests for overtraining: whether a model's outputs differ on its training events.
#pragma once

#include "engine/evaluation/predictions.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep::studies {

struct WeightedValue {
  double value, weight;
};

// Returns the Kolmogorov-Smirnov distance and its p-value, or nothing unless both samples have
// weight. A sample counts as (sum of weights)^2 / (sum of their squares) events.
std::optional<results::OvertrainingCheck> kolmogorov_smirnov(std::vector<WeightedValue> a,
                                                             std::vector<WeightedValue> b);

// Compares each class's own probability among its events, or each target's residuals.
std::vector<results::OvertrainingCheck> check_overtraining(const engine::Target& target,
                                                           const engine::Sample& train,
                                                           const engine::Predictions& on_train,
                                                           const engine::Sample& test,
                                                           const engine::Predictions& on_test);

}  // namespace lockstep::studies
