// A TrialScorer turns what the trainer measured into a trial's state and score.
#pragma once

#include <set>

#include "results/store/writer.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

class TrialScorer {
 public:
  TrialScorer(const Study& study, Warn warn);

  // A trial that had a `fraction` of its training below 1 is pruned, unless it failed.
  results::FinishedTrial finish(results::Trial trial, engine::Evaluation evaluation,
                                double fraction = 1);
  // Marks scores that negative weights have pushed out of their range, and warns of the first.
  void flag_range(engine::Metrics& metrics, const std::string& source);

 private:
  std::string objective_;
  std::vector<engine::MetricInfo> declared_;
  Warn warn_;
  std::set<std::string> flagged_;
};

}  // namespace lockstep::studies
