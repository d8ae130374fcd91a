// Which hyperparameters move a study's score, and which features its model leans on.
#pragma once

#include <nlohmann/json.hpp>

#include "studies/inference/retrain.hpp"

namespace lockstep::cli {

struct Ranking {
  struct Place {
    std::string name;
    double importance, spread;
  };

  std::string heading;  // a sentence
  Json facts;
  std::vector<Place> places;  // the most important first

  Json json() const;
};

Ranking parameter_ranking(const StudyReader& reader);
// On about that many events.
Ranking feature_ranking(const StudyReader& reader, const ModelChoice& choice, size_t events,
                        const Warn& warn);

}  // namespace lockstep::cli
