// A Calibration is what a model learns from its predictions for events that it did not train on.
#pragma once

#include "engine/calibration/independence.hpp"
#include "engine/calibration/intervals.hpp"

namespace lockstep::engine {

struct Calibration {
  std::optional<Independence> independence;
  Decision decision;
  std::optional<Intervals> intervals;

  // Returns an empty one for a model that has none.
  static const Calibration& of(const Model& model);

  // These read and add keys of a stored model.
  static Calibration from_json(const Json& json, const Target& target);
  void add_to(Json& json) const;

  // Makes what was fitted to single folds hold for the Ensemble's mean over them. The background
  // events are training events.
  void adapt_to_mean(const Model& ensemble, const Sample& background);
};

// Returns the model's predictions. It may read the sample's spectators too.
Predictions predict_sample(const Model& model, const Sample& sample,
                           std::span<const int> folds = {});

}  // namespace lockstep::engine
