#include "engine/families/gmm/starts.hpp"

#include <numeric>

namespace lockstep::gmm {

SeedPool::SeedPool(std::span<const float> columns, size_t dimensions, size_t stride,
                   std::span<const double> weights)
    : columns_(dimensions) {
  constexpr size_t kMostSeeds = 8192;
  const double step = std::accumulate(weights.begin(), weights.end(), 0.0) / kMostSeeds;
  // Each step has its event at another place, so that no period in the rows is followed.
  kernels::RandomSequence random(0, kernels::Stream::kSubsample);
  double passed = 0;
  double steps = 0;
  double due = step * random.uniform();
  for (size_t row = 0; row < weights.size(); ++row) {
    double weight = weights[row];
    if (weights.size() > kMostSeeds) {
      passed += weight;
      for (weight = 0; due < passed; ++weight) due = step * (++steps + random.uniform());
    }
    if (weight == 0) continue;
    weights_.push_back(weight);
    for (size_t i = 0; i < dimensions; ++i) columns_[i].push_back(columns[i * stride + row]);
  }
}

Mixture SeedPool::start(size_t components, bool spreads, kernels::RandomSequence random) const {
  const size_t size = columns_.size();
  const auto count = static_cast<double>(components);
  // Together they about fill the events' volume.
  Matrix covariance = Matrix::zero(size);
  for (size_t i = 0; i < size; ++i) {
    covariance(i, i) = std::pow(count, -2.0 / static_cast<double>(size));
  }
  Mixture mixture;
  std::vector<float> nearest(weights_.size(), 1);
  std::vector<float> distances(weights_.size());
  std::vector<double> ends(weights_.size());
  while (mixture.size() < components) {
    double total = 0;
    for (size_t e = 0; e < ends.size(); ++e) {
      if (nearest[e] > 0) total += weights_[e] * (spreads ? nearest[e] : 1);
      ends[e] = total;
    }
    if (total == 0) return {};
    const size_t picked = std::ranges::upper_bound(ends, total * random.uniform()) - ends.begin();
    Component component{1 / count, {}, covariance};
    std::ranges::fill(distances, 0);
    for (const std::vector<float>& column : columns_) {
      const float centre = column.at(picked);
      component.mean.push_back(centre);
      for (size_t e = 0; e < column.size(); ++e) {
        distances[e] += kernels::square(column[e] - centre);
      }
    }
    for (size_t e = 0; e < nearest.size(); ++e) {
      nearest[e] = mixture.empty() ? distances[e] : std::min(nearest[e], distances[e]);
    }
    mixture.push_back(std::move(component));
  }
  return mixture;
}

}  // namespace lockstep::gmm
