// A Decision turns an event's probabilities into a class. An empty one takes the most probable.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::engine {

struct Decision {
  // An event is signal from this probability on, and otherwise of the most probable other class.
  std::optional<double> threshold;
  std::vector<double> factors;  // Without a threshold, each class's probability is scaled first.

  static Decision from_json(const Json& json, const Target& target);
  Json json() const;

  bool empty() const { return !threshold && factors.empty(); }
  int class_of(const Target& target, std::span<const double> probabilities) const;
};

}  // namespace lockstep::engine
