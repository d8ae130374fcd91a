#include "search/samplers/parzen.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

// In shares of an axis.
constexpr double kNarrowestKernel = 0.05;
constexpr double kWidestKernel = 0.25;

constexpr double kChanceToRedraw = 0.25;  // a choice that has no order
constexpr double kNormalPeak = 0.3989422804014327;

double spread_along(size_t axis, std::span<const Point> points) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const Point& point : points) {
    if (std::isnan(point[axis])) continue;
    count += 1;
    sum += point[axis];
    squares += point[axis] * point[axis];
  }
  if (count < 2) return HUGE_VAL;
  return std::sqrt(std::max(squares - sum * sum / count, 0.0) / (count - 1));
}

}  // namespace

Parzen::Parzen(std::vector<Axis> axes, std::span<const Point> points) : axes_(std::move(axes)) {
  const double scott = std::pow(points.size(), -1 / (static_cast<double>(axes_.size()) + 4));
  for (size_t a = 0; a < axes_.size(); ++a) {
    const double narrowest = std::max(kNarrowestKernel, 0.4 / axes_[a].values);
    sharpness_.push_back(1 / std::clamp(scott * spread_along(a, points), narrowest, kWidestKernel));
  }
}

double Parzen::kernel(const Point& at, const Point& centre) const {
  double factor = 1;
  double squares = 0;
  for (size_t a = 0; a < axes_.size(); ++a) {
    const double gap = at[a] - centre[a];
    if (std::isnan(gap)) continue;
    if (axes_[a].ordered) {
      factor *= kNormalPeak * sharpness_[a];
      squares += gap * gap * sharpness_[a] * sharpness_[a];
    } else {
      factor *= kChanceToRedraw + (gap == 0 ? (1 - kChanceToRedraw) * axes_[a].values : 0);
    }
  }
  return factor * std::exp(-squares / 2);
}

double Parzen::density(const Point& at, std::span<const Point> centres) const {
  double sum = 1;
  for (const Point& centre : centres) sum += kernel(at, centre);
  return sum / static_cast<double>(centres.size() + 1);
}

Point Parzen::sample(std::span<const Point> centres, Random& random) const {
  const size_t chosen = random.below(centres.size() + 1);
  Point point = chosen < centres.size() ? centres[chosen] : Point(axes_.size(), NAN);
  for (size_t a = 0; a < axes_.size(); ++a) {
    if (std::isnan(point[a]) || (!axes_[a].ordered && random.uniform() < kChanceToRedraw)) {
      point[a] = random.uniform();
    } else if (axes_[a].ordered) {
      point[a] = reflected(point[a] + random.normal() / sharpness_[a]);
    }
  }
  return point;
}

}  // namespace lockstep
