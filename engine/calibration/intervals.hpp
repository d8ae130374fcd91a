// Intervals give a regression's quantiles, from its errors on events that it did not train on.
//
// A quantile is prediction + spread * error(level, prediction). The error comes from a table, and
// the spread from networks that have learned which events are harder than others.
#pragma once

#include "engine/calibration/conditional_quantiles.hpp"
#include "engine/model.hpp"

namespace lockstep::engine {

class Ensemble;

struct Intervals {
  struct OfTarget {
    ConditionalQuantiles errors;
    bool is_whole = false;     // If set, quantiles are rounded to whole numbers.
    bool is_positive = false;  // If set, none is below 0.
  };

  std::vector<OfTarget> targets;
  std::shared_ptr<const Ensemble> spread;  // If it is null, every spread is 1.

  static Intervals from_json(const Json& json, const Target& target);
  Json json() const;

  // Returns the quantiles of one level. Empty `spreads` are all 1.
  Predictions quantiles(const Predictions& predictions, const Predictions& spreads,
                        double level) const;
};

class IntervalFitter {
 public:
  // Both must outlive it. The predictions are out of fold.
  IntervalFitter(const Sample& labels, const Predictions& predictions);

  // Returns each error's size over that of similar predictions, which is what a spread predicts.
  std::vector<double> relative_sizes() const;
  // The spreads must be out of fold too. The result lacks their networks.
  Intervals fit(const Predictions& spreads) const;

 private:
  // The errors of a prediction at one of these knots are about so large.
  struct Trend {
    std::vector<double> knots, sizes;
  };

  Trend trend_of(size_t target) const;
  double relative_error(size_t index) const;

  const Sample& labels_;
  const Predictions& predictions_;
  std::vector<Trend> trends_;  // [target]
};

}  // namespace lockstep::engine
