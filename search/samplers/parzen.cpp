#include "search/samplers/parzen.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

// Bandwidths are fractions of an axis.
constexpr double kMinBandwidth = 0.05;
constexpr double kMaxBandwidth = 0.25;

constexpr double kRedrawProbability = 0.25;  // It applies to choices without an order.
constexpr double kNormalPeak = 0.3989422804014327;

double stddev_along(size_t axis, std::span<const Point> points) {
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

ParzenEstimator::ParzenEstimator(std::vector<Axis> axes, std::span<const Point> points)
    : axes_(std::move(axes)) {
  const double scott = std::pow(points.size(), -1 / (static_cast<double>(axes_.size()) + 4));
  for (size_t a = 0; a < axes_.size(); ++a) {
    const double min_bandwidth = std::max(kMinBandwidth, 0.4 / axes_[a].values);
    inverse_bandwidths_.push_back(
        1 / std::clamp(scott * stddev_along(a, points), min_bandwidth, kMaxBandwidth));
  }
}

double ParzenEstimator::kernel(const Point& at, const Point& centre) const {
  double factor = 1;
  double squares = 0;
  for (size_t a = 0; a < axes_.size(); ++a) {
    const double gap = at[a] - centre[a];
    if (std::isnan(gap)) continue;
    if (axes_[a].ordered) {
      factor *= kNormalPeak * inverse_bandwidths_[a];
      squares += gap * gap * inverse_bandwidths_[a] * inverse_bandwidths_[a];
    } else {
      factor *= kRedrawProbability + (gap == 0 ? (1 - kRedrawProbability) * axes_[a].values : 0);
    }
  }
  return factor * std::exp(-squares / 2);
}

double ParzenEstimator::density(const Point& at, std::span<const Point> centres) const {
  double sum = 1;
  for (const Point& centre : centres) sum += kernel(at, centre);
  return sum / static_cast<double>(centres.size() + 1);
}

Point ParzenEstimator::sample(std::span<const Point> centres, Random& random) const {
  const size_t chosen = random.below(centres.size() + 1);
  Point point = chosen < centres.size() ? centres[chosen] : Point(axes_.size(), NAN);
  for (size_t a = 0; a < axes_.size(); ++a) {
    if (std::isnan(point[a]) || (!axes_[a].ordered && random.uniform() < kRedrawProbability)) {
      point[a] = random.uniform();
    } else if (axes_[a].ordered) {
      point[a] = reflected(point[a] + random.normal() / inverse_bandwidths_[a]);
    }
  }
  return point;
}

}  // namespace lockstep
