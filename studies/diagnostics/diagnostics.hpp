// Looks at a study's final model while the events are at hand.
#pragma once

#include "results/model_diagnostics.hpp"
#include "studies/diagnostics/held_out.hpp"
#include "studies/diagnostics/outputs.hpp"
#include "studies/study.hpp"

namespace lockstep {

class Appraiser {
 public:
  // Copies the events that it needs, before the engine takes them. The study must outlive it.
  explicit Appraiser(const Study& study);

  // Of the final model, on the test events and on some that it trained on. What it has worked out
  // here it does not work out again in appraise().
  const Predictions& on_test(const Model& model);
  std::vector<OvertrainingCheck> check_against_test(const Model& model);
  // On the test events, at the cuts that the validation events chose.
  Metrics score(const Model& model, const Metrics& validation);
  // The rows that those predict.
  size_t rows_to_predict() const;

  Appraisal appraise(const Model& model, const StudySummary& summary);

 private:
  const Predictions& on_seen(const Model& model);
  void measure_density(const Model& model, const Metrics& test, Appraisal& appraisal) const;
  void measure_predictions(const Model& model, const StudySummary& summary, Appraisal& appraisal);

  const Study& study_;
  const Target& target_;
  Sample seen_;
  HeldOut held_out_;  // if there are no test events
  Predictions on_seen_, on_test_;
};

}  // namespace lockstep
