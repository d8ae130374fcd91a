// A Parzen density over a space's axes: a kernel around each of some points, and a uniform one.
// A point is NaN along the axes that do not apply to it, and its kernel is uniform there.
#pragma once

#include "search/space/domain.hpp"

namespace lockstep {

using Point = std::vector<double>;

class Parzen {
 public:
  // The kernels are as wide as Scott's rule gives for the spread of `points`.
  Parzen(std::vector<Axis> axes, std::span<const Point> points);

  // Each kernel counts the same.
  double density(const Point& at, std::span<const Point> centres) const;
  Point sample(std::span<const Point> centres, Random& random) const;

 private:
  double kernel(const Point& at, const Point& centre) const;

  std::vector<Axis> axes_;
  std::vector<double> sharpness_;  // of each ordered axis: the reciprocal of its kernels' width
};

}  // namespace lockstep
