// Validation events, for a model that may be made of several folds' own.
#pragma once

#include "engine/model.hpp"

namespace lockstep {

struct HeldOut {
  Sample events;
  std::vector<int> folds;  // of each, unless the whole model never trained on any

  // About `most` of them.
  static HeldOut of(const Events& all, size_t most);

  // Those that the model has members for which never trained on them.
  HeldOut known_to(const Model& model) const;
  // By those members.
  Predictions predict(const Model& model) const;
};

}  // namespace lockstep
