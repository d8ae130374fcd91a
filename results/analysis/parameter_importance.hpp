// Parameter importance says which hyperparameters move a study's score.
#pragma once

#include "results/analysis/anova.hpp"
#include "results/analysis/search_axes.hpp"

namespace lockstep::results {

struct ParameterImportance {
  struct Entry {
    SearchAxis axis;
    MainEffect effect;
  };

  size_t trials = 0;           // This many have ended.
  std::vector<Entry> ranking;  // The most important comes first.
  std::string empty_reason;    // It says why the ranking is empty, if it is.
};

// Outliers and failed trials count as the worst of the other scores.
ParameterImportance rank_parameters(const StudyRecord& study, const TrialTable& trials);

}  // namespace lockstep::results
