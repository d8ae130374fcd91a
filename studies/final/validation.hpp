// This file scores predictions for validation events, and calibrates their model with them.
#pragma once

#include "engine/calibration/calibration.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

struct Validation {
  engine::Calibration calibration;               // It has no intervals.
  std::vector<engine::Predictions> predictions;  // [fold] They are under that calibration.
  std::vector<engine::Metrics> folds;            // Only the folds with predictions are here.
  // These are the folds' means. Only the best cuts, and the significances there, come from all of
  // their events together.
  engine::Metrics metrics;
};

// There is an entry of `held_out` for each of `predictions`, which are those of a model without a
// calibration. A fold without predictions is left out, and one must have them.
Validation validate(const Study& study, std::span<const engine::Sample> held_out,
                    std::vector<engine::Predictions> predictions);
// Returns the objective among those metrics, and is often quicker.
double validation_score(const Study& study, std::span<const engine::Sample> held_out,
                        std::span<const engine::Predictions> predictions);

}  // namespace lockstep::studies
