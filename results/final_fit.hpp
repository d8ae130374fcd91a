// The final fit follows from a search's best trial. It draws a long sample, or finds a fit's
// errors.
#pragma once

#include "engine/evaluation/metrics.hpp"

namespace lockstep::results {

struct FinalFit {
  int64_t trial = 0;
  std::string settings;  // These are the study's keys for the final fit, as JSON.
  double seconds = 0;
  std::string failure;  // If it is not empty, the final model is the trial's.
  engine::Metrics metrics, test;

  // Returns whether it was made under FinalFitSpec::reads_all_trials, so that a better trial
  // outdates it.
  bool depends_on_all_trials() const;

  static FinalFit from_json(const Json& json);
  Json json() const;
};

}  // namespace lockstep::results
