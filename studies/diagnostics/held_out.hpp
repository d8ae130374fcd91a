// HeldOut holds validation events for a model, which may be an ensemble of several folds' models.
#pragma once

#include "engine/model.hpp"

namespace lockstep::studies {

struct HeldOut {
  engine::Sample events;
  std::vector<int> folds;  // These give each event's fold, or are empty if no member saw any.

  // Takes about `max_events` of them.
  static HeldOut of(const engine::Events& all, size_t max_events);

  // Keeps the events for which the model has a member that never trained on them.
  HeldOut known_to(const engine::Model& model) const;
  // Predicts each event with those members.
  engine::Predictions predict(const engine::Model& model) const;
};

}  // namespace lockstep::studies
