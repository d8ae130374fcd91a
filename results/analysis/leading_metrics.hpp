// A summary and a report lead with a few metrics, and keep the others for those who ask.
#pragma once

#include "results/records.hpp"

namespace lockstep::results {

inline bool is_leading_metric(const StudyRecord& study, const std::string& name) {
  static const Names leading{"auc",          "accuracy",    "log_loss",
                             "rmse",         "mae",         "r2",
                             "significance", "ams",         "log_predictive_density",
                             "coverage_90",  "r_hat",       "nested_r_hat",
                             "ess_bulk",     "rerun_shift", kOutOfRange,
                             kCutShort};
  return contains(leading, name) || find_named(study.objectives, name) != nullptr;
}

}  // namespace lockstep::results
