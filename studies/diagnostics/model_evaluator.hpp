// A ModelEvaluator scores and plots a study's final model while the events are still in memory.
#pragma once

#include "results/model_diagnostics.hpp"
#include "studies/diagnostics/held_out.hpp"
#include "studies/diagnostics/outputs.hpp"
#include "studies/study.hpp"

namespace lockstep {

class ModelEvaluator {
 public:
  // It copies the events that it needs before the trainer takes them. The study must outlive it.
  explicit ModelEvaluator(const Study& study);

  // These two cache the model's predictions for diagnose(), so all calls must pass the same model.
  const Predictions& on_test(const Model& model);
  std::vector<OvertrainingCheck> check_against_test(const Model& model);
  // Returns the test scores, at the cuts that the validation events chose.
  Metrics score(const Model& model, const Metrics& validation);
  size_t prediction_rows() const;

  ModelDiagnostics diagnose(const Model& model, const StudySummary& summary);

 private:
  const Predictions& on_seen(const Model& model);
  void measure_density(const Model& model, const Metrics& test,
                       ModelDiagnostics& diagnostics) const;
  void measure_predictions(const Model& model, const StudySummary& summary,
                           ModelDiagnostics& diagnostics);

  const Study& study_;
  const Target& target_;
  Sample seen_;
  HeldOut held_out_;  // This is filled only if there are no test events.
  Predictions on_seen_, on_test_;
};

}  // namespace lockstep
