// What a study's events showed of its final model. It is stored, so a report needs no events.
#pragma once

#include "results/final_evaluation.hpp"

namespace lockstep {

struct Appraisal {
  std::string subject;               // the model, in words
  std::optional<Measurement> score;  // on the test events: the objective, if they can measure it
  std::optional<Interval> interval;  // 95%, of that
  std::vector<OvertrainingCheck> overtraining;
  std::string plots = "[]";  // JSON: a list of Plot::json

  static Appraisal from_json(const Json& json);
  Json json() const;
};

}  // namespace lockstep
