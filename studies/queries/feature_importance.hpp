// This file measures permutation importance: how much worse a model scores once a feature's values
// are shuffled among the events (Breiman, 2001).
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

struct FeatureImportance {
  struct Ranked {
    std::string feature;
    double loss;    // Above 0 the score got worse, whichever way the metric runs.
    double stddev;  // This is the loss's standard deviation over the shuffles.
  };

  engine::Measurement score;  // This is the score without shuffling.
  std::string sample;  // This is "validation", or "training" for a study without such events.
  size_t events = 0;
  std::vector<Ranked> ranking;  // The most important feature comes first.
};

// Uses about `max_events` events. Test events are not used, since a ranking leads to choices.
FeatureImportance rank_features(const Study& study, const engine::Model& model, size_t max_events,
                                int shuffles, const engine::DeviceChoice& device, const Warn& warn);

}  // namespace lockstep::studies
