// This file gives the final models and a linear baseline their validation and test scores.
#pragma once

#include "results/final_evaluation.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// Returns `wanted`, or fewer where many classes or targets would make the predictions slow.
size_t affordable_events(const engine::Target& target, size_t wanted);

// Returns the test scores of a calibrated model's predictions, at the cuts of its validation
// scores.
engine::Metrics test_metrics(const Study& study, const engine::Predictions& predictions,
                             const engine::Decision& decision, const engine::Metrics& validation);
// Returns the interval of the objective, or of the default one if predictions cannot measure that.
std::optional<results::Interval> test_interval(const Study& study,
                                               const engine::Predictions& predictions,
                                               const engine::Decision& decision,
                                               const engine::Metrics& validation);
// Fills in both.
void score_test_events(const Study& study, const engine::Predictions& predictions,
                       const engine::Decision& decision, results::ModelScores& scores);

// A Baseline has a linear model for each fold, fitted to as many events as take about a second.
class Baseline {
 public:
  // With `refits`, one more model learns from events of every age, and is the one that is tested.
  // The fits stop after `seconds`, converged or not.
  Baseline(const engine::Events& events, bool refits, double seconds);

  // The model that learns from events of every age comes after the last fold.
  const std::shared_ptr<const engine::Model>& model(size_t fold) const { return folds_.at(fold); }

  // On more test events than are affordable, only the last model is tested.
  results::ModelScores score(const Study& study, std::span<const engine::Sample> held_out,
                             std::span<const engine::Predictions> predictions) const;

 private:
  std::vector<std::shared_ptr<const engine::Model>> folds_;
};

}  // namespace lockstep::studies
