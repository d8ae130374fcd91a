// A Parzen estimator is a density over a space's axes, with a kernel around each of some points and
// one uniform kernel. A point is NaN along axes that do not apply, and its kernel is uniform there.
#pragma once

#include "search/space/domain.hpp"

namespace lockstep {

using Point = std::vector<double>;

class ParzenEstimator {
 public:
  // The bandwidths follow from Scott's rule and the standard deviations of `points`.
  ParzenEstimator(std::vector<Axis> axes, std::span<const Point> points);

  // All kernels have the same weight.
  double density(const Point& at, std::span<const Point> centres) const;
  Point sample(std::span<const Point> centres, Random& random) const;

 private:
  double kernel(const Point& at, const Point& centre) const;

  std::vector<Axis> axes_;
  std::vector<double> inverse_bandwidths_;  // [axis]
};

}  // namespace lockstep
