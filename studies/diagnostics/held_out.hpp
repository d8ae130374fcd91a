// HeldOut holds validation events for a model, which may be an ensemble of several folds' models.
#pragma once

#include "engine/model.hpp"

namespace lockstep {

struct HeldOut {
  Sample events;
  std::vector<int> folds;  // These give each event's fold, or are empty if no member saw any.

  // Takes about `max_events` of them.
  static HeldOut of(const Events& all, size_t max_events);

  // Keeps the events for which the model has a member that never trained on them.
  HeldOut known_to(const Model& model) const;
  // Predicts each event with those members.
  Predictions predict(const Model& model) const;
};

}  // namespace lockstep
