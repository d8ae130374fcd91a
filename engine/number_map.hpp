// From one column of numbers to a network's inputs.
#pragma once

#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep {

// Centres and scales in double, so that a column far from 0 keeps its digits in float32.
struct Scaling {
  double offset = 0;
  double unit = 0;  // 0 for a constant column, which maps to 0

  // The mean and standard deviation of the values that are not NaN.
  static Scaling fit(std::span<const double> values);
  double apply(double value) const { return unit == 0 ? 0 : (value - offset) / unit; }
};

enum class Scaler { kStandard, kRobust, kQuantile, kDecorrelate };

// The first input is the scaled number. Each further one rises through a bin of the column
// (Gorishniy, Rubachev and Babenko, 2022), and averages about 0.
struct NumberMap {
  static constexpr double kSmoothLimit = 3;  // which a smoothly clipped number nears

  Scaling scaling;
  bool clips_smoothly = false;
  std::vector<double> knots, scores;  // if any, the scaled number is mapped through these points
  std::vector<double> edges;          // of the bins, as scaled numbers

  // It may make fewer bins: equal values share one, and a column of two values has none.
  static NumberMap fit(std::span<const double> values, Scaler scaler, int bins);
  static NumberMap from_json(const Json& json);
  Json json() const;

  bool is_consistent() const;
  size_t inputs() const { return std::max<size_t>(edges.size(), 1); }
  void apply(double value, float* inputs) const;
};

}  // namespace lockstep
