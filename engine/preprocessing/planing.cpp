#include "engine/preprocessing/planing.hpp"

namespace lockstep::engine {

// The common distribution is the harmonic mean of the two, so no rare event gets a large weight.
Planing::Planing(const Target& target, const Sample& train, double strength)
    : column_(target.independent_of), signal_(target.signal) {
  constexpr double kMaxPlanes = 60;
  constexpr double kAddedFraction = 0.02;  // Each side has at least this much of an even share.
  const Numbers& values = train.spectators.column(column_).numbers;
  std::vector<double> sorted = values.doubles();
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  const auto bins = static_cast<size_t>(std::min(std::cbrt(sorted.size()) * 1.5, kMaxPlanes));
  for (size_t bin = 1; bin < bins; ++bin) edges_.push_back(sorted[bin * sorted.size() / bins]);

  std::array<std::vector<double>, 2> shares;
  shares.fill(std::vector<double>(edges_.size() + 2));
  std::array<double, 2> totals{};
  for (size_t e = 0; e < train.size(); ++e) {
    shares[side_of(train.targets[e])][bin_of(values[e])] += train.weights[e];
    totals[side_of(train.targets[e])] += train.weights[e];
  }
  const auto share = [&](size_t side, size_t bin) {
    return std::fmax(shares[side][bin] / totals[side], 0) +
           kAddedFraction / static_cast<double>(shares[side].size());
  };
  for (const size_t side : {0, 1}) {
    double total = 0;
    for (size_t bin = 0; bin < shares[side].size(); ++bin) {
      const double ratio = share(1 - side, bin) / (share(0, bin) + share(1, bin));
      total += factors_[side].emplace_back(std::pow(ratio, strength)) * share(side, bin);
    }
    for (double& factor : factors_[side]) factor /= total;
  }
}

void Planing::apply(Sample& sample) const {
  const Numbers& values = sample.spectators.column(column_).numbers;
  for (size_t e = 0; e < sample.size(); ++e) {
    sample.weights[e] *= factors_[side_of(sample.targets[e])][bin_of(values[e])];
  }
}

size_t Planing::bin_of(double value) const {
  return std::isnan(value) ? edges_.size() + 1
                           : std::ranges::upper_bound(edges_, value) - edges_.begin();
}

}  // namespace lockstep::engine
