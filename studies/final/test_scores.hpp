// Scores for the closing summary.
#pragma once

#include "engine/evaluation/linear_baseline.hpp"
#include "results/final_evaluation.hpp"
#include "studies/study.hpp"

namespace lockstep {

// Up to `wanted`, and fewer where so many classes or targets would make their predictions slow.
size_t affordable_events(const Target& target, size_t wanted);

// The mean over the folds that have predictions. The best cuts, and the significances there, are
// those of all these folds' events together.
Metrics validation_metrics(const Target& target, std::span<const Sample> held_out,
                           std::span<const Predictions> predictions);
// The mean of one metric, which is quicker.
double validation_score(const Target& target, std::span<const Sample> held_out,
                        std::span<const Predictions> predictions, const std::string& metric);

// Fills in the test scores, at the cuts of the verdict's validation, and the interval of the
// objective. If predictions cannot measure that, it is of the default one.
void score_test_events(const Study& study, const Predictions& predictions, Verdict& verdict);

// A linear model for each fold, on as many of its events as it can fit in about a second.
class Baseline {
 public:
  // With `refits`, one more learns from events of every age, and is the one that is tested. The
  // fits stop where they have got to after `seconds`.
  Baseline(const Events& events, bool refits, double seconds);

  // On more test events than are affordable, only the last model is tested.
  Verdict verdict(const Study& study, std::span<const Sample> held_out) const;

 private:
  Predictions mean_of_folds(const Folds& folds, const Table& features) const;

  std::vector<LinearBaseline> folds_;
};

}  // namespace lockstep
