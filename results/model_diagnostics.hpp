// The diagnostics of a study's final model are stored, so that a report needs no events.
#pragma once

#include "engine/model.hpp"
#include "results/final_evaluation.hpp"

namespace lockstep::results {

struct ModelDiagnostics {
  std::string subject;  // It names the model, as StudySummary::final_model() does.
  // This is the objective on the test events, or a metric that they can measure.
  std::optional<engine::Measurement> score;
  std::optional<Interval> interval;  // It covers that score with 95% confidence.
  std::vector<OvertrainingCheck> overtraining;
  std::string plots = "[]";  // This is a list of Plot::json().
  // These say how its threshold, independence or intervals do on events that it has not seen.
  engine::ModelSummary findings;

  static ModelDiagnostics from_json(const Json& json);
  Json json() const;
};

}  // namespace lockstep::results
