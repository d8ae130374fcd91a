// ConditionalQuantiles hold the distribution of one number at each value of another, the condition.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep::engine {

// A Position lies between two neighbours of a rising list. Past an end, it is at that end.
struct Position {
  size_t below = 0, above = 0;
  double fraction = 0;

  static Position among(std::span<const double> points, double value);
  double in(std::span<const double> values) const {
    return values[below] + fraction * (values[above] - values[below]);
  }
};

struct ConditionalQuantiles {
  // The levels are those of a normal distribution, from -4 to 4 standard deviations.
  static constexpr size_t kLevels = 33;
  static constexpr size_t kMedian = kLevels / 2;
  static constexpr double kStep = 0.25;
  using Row = std::array<double, kLevels>;

  struct Observation {
    double condition, value, weight;
  };

  std::vector<double> knots;  // These conditions rise, and the quantiles are linear between them.
  std::vector<Row> rows;

  // A quantile with m effective observations beyond it is taken from the fraction
  // 2 bandwidth / cbrt(m) of them that is nearest in the condition. Neighbouring levels lie at
  // least `min_gap` apart. There must be an observation, and all numbers must be finite.
  static ConditionalQuantiles fit(std::vector<Observation> observations, double bandwidth,
                                  double min_gap);
  static ConditionalQuantiles from_json(const Json& json);
  Json json() const;

  std::vector<double> table() const;  // Returns the rows, one after another.
  Row at(double condition) const;
  // Returns the quantile of this level, from 0 to 1, at each knot.
  std::vector<double> curve(double level) const;
};

}  // namespace lockstep::engine
