// Scores for the closing summary.
#pragma once

#include "engine/linear_baseline.hpp"
#include "results/conclusion.hpp"
#include "studies/study.hpp"

namespace lockstep {

// The mean over the folds that have predictions.
Metrics validation_metrics(const Target& target, std::span<const Sample> held_out,
                           std::span<const Predictions> predictions);

// Fills in the test scores and their interval.
void score_test_events(const Study& study, const Predictions& predictions, Verdict& verdict);

// A linear model for each fold, on as many of its events as it can fit in about a second.
class Baseline {
 public:
  explicit Baseline(const Events& events);

  Verdict verdict(const Study& study, std::span<const Sample> held_out) const;

 private:
  std::vector<LinearBaseline> folds_;
};

}  // namespace lockstep
