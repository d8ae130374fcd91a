// A mixture fits a bounded or periodic column after mapping it onto the whole line.
#pragma once

#include "base/node.hpp"
#include "engine/family.hpp"

namespace lockstep::engine::gmm {

// Between two bounds the map is the normal quantile of the position, and beside one the logarithm
// of the distance. A periodic column is first cut open at `cut`.
struct Bounds {
  struct Mapped {
    double value, log_derivative;
  };

  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  std::optional<double> cut;

  bool is_open() const { return std::isinf(low) && std::isinf(high); }
  // The value is NaN outside the bounds.
  Mapped map(double x) const;
  double unmap(double value) const;

  Json json() const;
  static Bounds from_json(const Json& json);
};

// Returns each column's bounds, from the study's section of that name and the training events.
// Throws InputError if any event lies outside them.
std::vector<Bounds> bounds_for(const Node& section, const Events& events, Edition edition);

// Maps the columns in place, and returns the weighted mean of the events' log Jacobians.
double map_events(std::span<const Bounds> bounds, Sample& events);

}  // namespace lockstep::engine::gmm
