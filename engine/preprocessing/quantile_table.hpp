// A QuantileTable is a distribution of weighted points. It answers on the host or on a device.
#pragma once

#include <vector>

#include "kernels/common/device.hpp"
#include "kernels/common/metrics/quantiles.hpp"

namespace lockstep::engine {

struct QuantileTable {
  std::vector<double> values, shares;  // They are the points and the CDF at each.

  double quantile(double fraction) const { return on_host().quantile(fraction); }
  double cdf(double value) const { return on_host().cdf(value); }

  // NaN gives NaN.
  std::vector<double> quantiles(std::vector<double> levels, kernels::Device& device) const;
  std::vector<double> shares_up_to(std::vector<double> limits, kernels::Device& device) const;
  // Draw i follows from the seed and i alone, on every device.
  std::vector<double> draw(size_t count, uint64_t seed, kernels::Device& device) const;

 private:
  kernels::EmpiricalDistribution on_host() const {
    return {values.data(), shares.data(), static_cast<int>(values.size())};
  }
  std::vector<double> look_up(kernels::LookUp kind, std::vector<double> numbers, uint64_t seed,
                              kernels::Device& device) const;
};

}  // namespace lockstep::engine
