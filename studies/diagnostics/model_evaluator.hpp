// A ModelEvaluator scores and plots a study's final model while the events are still in memory.
#pragma once

#include "results/model_diagnostics.hpp"
#include "studies/diagnostics/findings.hpp"
#include "studies/diagnostics/held_out.hpp"
#include "studies/final/held_out_events.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

class ModelEvaluator {
 public:
  // It copies the events that it needs before the trainer takes them. The study and the device must
  // outlive it.
  ModelEvaluator(const Study& study, kernels::Device& device);

  engine::Predictions predict(const engine::Model& model, const engine::Sample& events) const;
  void adapt_to_mean(const engine::Model& ensemble, engine::Calibration& calibration) const;
  // Returns a trial's model with intervals, or null if it needs none or has them.
  std::shared_ptr<const engine::Model> with_intervals(
      const std::shared_ptr<const engine::Model>& model) const;

  // These two cache the model's predictions for diagnose(), so all calls must pass the same model.
  const engine::Predictions& on_test(const engine::Model& model);
  std::vector<results::OvertrainingCheck> check_against_test(const engine::Model& model);
  // Returns the test scores, at the cuts that the validation events chose.
  engine::Metrics score(const engine::Model& model, const engine::Metrics& validation);
  size_t prediction_rows() const;

  results::ModelDiagnostics diagnose(const engine::Model& model,
                                     const results::StudySummary& summary);

 private:
  const engine::Predictions& on_seen(const engine::Model& model);
  Findings check_calibration(const engine::Model& model, const Outputs& outputs,
                             std::span<const int> folds) const;
  void measure_density(const engine::Model& model, const engine::Metrics& test,
                       results::ModelDiagnostics& diagnostics);
  void measure_predictions(const engine::Model& model, const results::StudySummary& summary,
                           results::ModelDiagnostics& diagnostics);

  const Study& study_;
  kernels::Device& device_;
  const engine::Target& target_;
  engine::Sample seen_;
  HeldOut held_out_;  // This is filled only if there are no test events.
  // These calibrate a regression's best trial. They are empty if the study has an ensemble.
  std::vector<engine::Sample> for_intervals_;
  bool is_for_physics_;
  engine::Predictions on_seen_, on_test_;
};

}  // namespace lockstep::studies
