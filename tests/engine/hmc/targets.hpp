// These targets have known posteriors, and run on either back end.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/hmc/run_chains.hpp"

namespace lockstep::test {

// Coordinate i has mean i and standard deviation 10^(i - 2), and the first two are correlated.
struct SkewedScales {
  using Real = double;

  static constexpr int kDimension = 5;
  static constexpr double kCorrelation = 0.8;

  LOCKSTEP_PORTABLE static double sd(int i) { return pow(10.0, i - 2); }

  LOCKSTEP_PORTABLE static double log_density(const double* x) {
    double gradients[kDimension];
    gradient(x, gradients);
    double sum = 0;
    for (int i = 0; i < kDimension; ++i) sum += gradients[i] * (x[i] - i) / 2;
    return sum;
  }

  LOCKSTEP_PORTABLE static void gradient(const double* x, double* gradients) {
    for (int i = 0; i < kDimension; ++i) {
      double z = (x[i] - i) / sd(i);
      if (i < 2) {
        z = (z - kCorrelation * (x[1 - i] - (1 - i)) / sd(1 - i)) /
            (1 - kCorrelation * kCorrelation);
      }
      gradients[i] = -z / sd(i);
    }
  }
};

// The coordinates are standard normal, and a team shares them.
struct WideNormal {
  using Real = float;

  static constexpr int kDimension = 300;

  template <class Team>
  LOCKSTEP_PORTABLE static double log_density(Team& team, const float* x) {
    double sum = 0;
    team.for_each(kDimension, [&](int i) { sum -= x[i] * x[i] / 2; });
    return team.sum(sum);
  }

  template <class Team>
  LOCKSTEP_PORTABLE static void gradient(Team& team, const float* x, float* gradients) {
    team.for_each(kDimension, [&](int i) { gradients[i] = -x[i]; });
    team.sync();
  }
};

// A build without CUDA has neither.
[[gnu::weak]] kernels::RunChains on_gpu(SkewedScales target, kernels::Device& device);
[[gnu::weak]] kernels::RunChains on_gpu(WideNormal target, kernels::Device& device);

}  // namespace lockstep::test
