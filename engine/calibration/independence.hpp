// An Independence makes the background's scores independent of one column, such as a mass.
//
// An event's logit of signal becomes its quantile among the background at the same mass, and that
// quantile a logit again. Events of one mass keep their order, so no other map loses less.
#pragma once

#include "engine/calibration/conditional_quantiles.hpp"
#include "engine/evaluation/selection.hpp"

namespace lockstep::engine {

struct Independence {
  static constexpr double kMinProbability = 1e-300;

  std::string column;
  ConditionalQuantiles background;       // These are its logits, given the column.
  ConditionalQuantiles::Row if_missing;  // These are its logits where the column is missing.
  ConditionalQuantiles::Row logits;      // Each level gets this one. Past the ends, the slope is 1.

  // The events must have the column of Target::independent_of among their spectators.
  static Independence fit(const Selection& events);
  static Independence from_json(const Json& json, const Target& target);
  Json json() const;

  // The table has the column. The backgrounds' probabilities keep their ratios.
  void apply(const Target& target, const Table& table, Predictions& predictions) const;

 private:
  double map(double logit, double condition) const;
};

}  // namespace lockstep::engine
