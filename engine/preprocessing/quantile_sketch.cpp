#include "lockstep/engine/quantile_sketch.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>

#include "base/error.hpp"

namespace lockstep::engine {

QuantileSketch QuantileSketch::of(std::span<const double> values, std::span<const double> weights) {
  QuantileSketch sketch;
  sketch.add_all(values, weights);
  return sketch;
}

QuantileSketch QuantileSketch::exact(std::span<const double> values,
                                     std::span<const double> weights) {
  QuantileSketch sketch;
  sketch.is_exact_ = true;
  sketch.add_all(values, weights);
  return sketch;
}

void QuantileSketch::add_all(std::span<const double> values, std::span<const double> weights) {
  for (size_t i = 0; i < values.size(); ++i) add(values[i], weights.empty() ? 1 : weights[i]);
}

void QuantileSketch::add(double value, double weight) {
  if (!(weight >= 0) || std::isinf(weight)) {
    refuse("a distribution's weights must be finite and not negative, and one is {}.", weight);
  }
  if (std::isnan(value) || weight == 0) return;
  low_ = std::min(low_, value);
  high_ = std::max(high_, value);
  buffer_.push_back({value, weight});
  if (is_exact_ || buffer_.size() < kBuffered) return;
  sort(buffer_);
  carry(thinned(buffer_), 0);
  buffer_.clear();
}

void QuantileSketch::merge(const QuantileSketch& other) {
  const QuantileSketch copy = other;  // NOLINT(performance-*): It may be this sketch.
  for (size_t level = 0; level < copy.levels_.size(); ++level) {
    if (!copy.levels_[level].empty()) carry(copy.levels_[level], level);
  }
  for (const auto& [value, weight] : copy.buffer_) add(value, weight);
  low_ = std::min(low_, copy.low_);
  high_ = std::max(high_, copy.high_);
}

size_t QuantileSketch::points() const {
  size_t count = buffer_.size();
  for (const Points& level : levels_) count += level.size();
  return count;
}

QuantileTable QuantileSketch::table() const {
  if (empty()) refuse("a distribution needs a value with a weight above 0.");
  Points all = buffer_;
  for (const Points& level : levels_) all.insert(all.end(), level.begin(), level.end());
  sort(all);
  QuantileTable table{{low_}, {0}};
  for (const auto& [value, weight] : all) {
    if (value > table.values.back()) {
      table.values.push_back(value);
      table.shares.push_back(table.shares.back());
    }
    table.shares.back() += weight;
  }
  const double total = table.shares.back();
  for (double& fraction : table.shares) {
    fraction = std::min(fraction / total, std::nextafter(1.0, 0.0));
  }
  if (high_ > table.values.back()) table.values.push_back(high_);
  table.shares.resize(table.values.size());
  table.shares.back() = 1;
  return table;
}

void QuantileSketch::sort(Points& points) {
  boost::sort::pdqsort_branchless(points.begin(), points.end(),
                                  [](const Point& a, const Point& b) { return a.value < b.value; });
}

// Returns the values at the middles of kPoints equal fractions of the weight.
QuantileSketch::Points QuantileSketch::thinned(const Points& sorted) {
  double total = 0;
  for (const Point& point : sorted) total += point.weight;
  Points kept;
  double passed = 0;
  double taken = 0;
  for (const auto& [value, weight] : sorted) {
    passed += weight;
    const double due = std::floor(passed / total * kPoints + 0.5);
    if (due == taken) continue;
    if (kept.empty() || kept.back().value < value) kept.push_back({value, 0});
    kept.back().weight += (due - taken) / kPoints * total;
    taken = due;
  }
  return kept;
}

void QuantileSketch::carry(Points summary, size_t level) {
  for (; level < levels_.size() && !levels_[level].empty(); ++level) {
    Points both(summary.size() + levels_[level].size());
    std::ranges::merge(summary, levels_[level], both.begin(), {}, &Point::value, &Point::value);
    levels_[level].clear();
    summary = thinned(both);
  }
  levels_.resize(std::max(levels_.size(), level + 1));
  levels_[level] = std::move(summary);
}

}  // namespace lockstep::engine
