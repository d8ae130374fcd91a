// What a search's winner goes on to: a long sample, or a fit's errors.
#pragma once

#include "engine/evaluation/metrics.hpp"

namespace lockstep {

struct Production {
  int64_t trial = 0;
  std::string settings;  // JSON: the study's keys for it
  double seconds = 0;
  std::string failure;  // if there is one, the final model is the trial's
  Metrics metrics, test;

  // Whether its trial is the lowest minimum of a fit, and not a sampler's best settings.
  bool is_of_minimum() const;

  static Production from_json(const Json& json);
  Json json() const;
};

}  // namespace lockstep
