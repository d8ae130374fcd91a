// This file transforms one column of numbers into a network's inputs.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/json.hpp"
#include "kernels/common/encoding/rules.hpp"
#include "kernels/common/event_view.hpp"

namespace lockstep::engine {

// Centres and scales in double, so that a column far from 0 keeps its digits in float32.
struct Scaling {
  double offset = 0;
  double unit = 0;  // A constant column has 0, and maps to 0.

  // Fits the mean and the standard deviation of the values that are not NaN.
  static Scaling fit(std::span<const double> values);
  double apply(double value) const { return unit == 0 ? 0 : (value - offset) / unit; }
  bool operator==(const Scaling&) const = default;
};

// An input is clipped to its bounds.
struct Bounds {
  // A network's answer far outside its training events is arbitrary, and grows without limit.
  static constexpr double kMargin = 3;  // in standard deviations

  double low = -kernels::kMaxInput;
  double high = kernels::kMaxInput;

  // Returns the range of some standardised values, with that margin on each side.
  static Bounds around(double lowest, double highest);
  double clip(double value) const { return std::clamp(value, low, high); }
  bool is_consistent() const;
  bool operator==(const Bounds&) const = default;
};

enum class Scaler { kStandard, kRobust, kQuantile, kDecorrelate };

// The first input is the scaled number. Each further one rises through a bin of the column
// (Gorishniy, Rubachev and Babenko, 2022), and averages about 0.
struct NumericTransform {
  Scaling scaling;
  Bounds bounds;  // They clip the scaled number.
  bool clips_smoothly = false;
  std::vector<double> knots, scores;  // If there are any, the scaled number is mapped through them.
  std::vector<double> edges;          // The bins' edges are scaled numbers.
  // Each is subtracted from its bin's input. Without them, the bins are taken to be equally full.
  std::vector<double> bin_means;

  // It may make fewer bins: equal values share one, and a column of two values has none.
  static NumericTransform fit(std::span<const double> values, Scaler scaler, int bins,
                              bool is_bounded = true);
  static NumericTransform from_json(const Json& json);
  Json json() const;

  bool is_consistent() const;
  size_t inputs() const { return std::max<size_t>(edges.size(), 1); }
  // Returns the scaled number, within the range that knots and edges may have.
  double point_of(double value) const;
  // Returns what is subtracted from a bin's input, which rises from 0 to 1.
  float bin_mean(size_t bin) const;
  // Appends its arrays to the tables, and returns the map that applies it.
  kernels::NumberMap flatten(std::vector<double>& tables) const;
  bool operator==(const NumericTransform&) const = default;
};

}  // namespace lockstep::engine
