// Which features a model leans on: how much worse it scores once a feature's values are shuffled
// among the events (Breiman, 2001).
#pragma once

#include "studies/study.hpp"

namespace lockstep {

struct FeatureImportance {
  struct Ranked {
    std::string feature;
    double loss;    // of the score; above 0 is worse, whichever way the metric runs
    double spread;  // its standard deviation over the shuffles
  };

  Measurement score;   // of the events as they are
  std::string sample;  // "validation", or "training" for a study without such events
  size_t events = 0;
  std::vector<Ranked> ranking;  // the most important first
};

// On about `most_events`. Test events are not used, as a ranking leads to choices.
FeatureImportance rank_features(const Study& study, const Model& model, size_t most_events,
                                int shuffles);

}  // namespace lockstep
