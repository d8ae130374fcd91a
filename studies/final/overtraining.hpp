// Whether a model answers differently on the events that it trained on.
#pragma once

#include "engine/evaluation/predictions.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep {

struct WeightedValue {
  double value, weight;
};

// The widest gap between the two cumulative distributions, and its chance if they were one. A
// sample counts as (sum of weights)^2 / (sum of their squares) events. None unless both have
// weight.
std::optional<OvertrainingCheck> kolmogorov_smirnov(std::vector<WeightedValue> a,
                                                    std::vector<WeightedValue> b);

// A check of each class's own probability among its events, or of each target's errors.
std::vector<OvertrainingCheck> check_overtraining(const Target& target, const Sample& train,
                                                  const Predictions& on_train, const Sample& test,
                                                  const Predictions& on_test);

}  // namespace lockstep
