// Which hyperparameters move a study's score.
#pragma once

#include "results/analysis/anova.hpp"
#include "results/analysis/search_axes.hpp"

namespace lockstep {

struct ParameterImportance {
  struct Ranked {
    SearchAxis axis;
    MainEffect effect;
  };

  size_t trials = 0;            // that have ended
  std::vector<Ranked> ranking;  // the most important first
  std::string why_none;         // a sentence, if the ranking is empty
};

// Outliers and failed trials count as the worst of the other scores.
ParameterImportance rank_parameters(const StudyRecord& study, const TrialTable& trials);

}  // namespace lockstep
