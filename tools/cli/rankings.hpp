// These functions rank hyperparameters and features by importance, for the command and for Python.
#pragma once

#include <nlohmann/json.hpp>

#include "studies/inference/retrain.hpp"

namespace lockstep::cli {

struct Ranking {
  struct Entry {
    std::string name;
    double importance, spread;
  };

  std::string heading;
  Json details;
  std::vector<Entry> entries;  // The most important comes first.

  Json json() const;
};

Ranking parameter_ranking(const results::StudyReader& reader);
// Computes the permutation importance on about `events` events.
Ranking feature_ranking(const results::StudyReader& reader, const studies::ModelChoice& choice,
                        size_t events, const Warn& warn);

}  // namespace lockstep::cli
