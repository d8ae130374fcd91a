// These tests check the predictive distribution of an event under each shape of noise.
#include "engine/families/bnn/predictive.hpp"

#include <gtest/gtest.h>

namespace lockstep::test {
namespace {

using engine::bnn::NoiseMixture;
using enum kernels::NoiseShape;

TEST(NoiseMixtures, StudentsQuantilesAreThoseOfTheTables) {
  const std::vector<double> mean{10};
  const std::vector<double> scale{2};
  for (const auto& [degrees, at_95] : {std::pair{3, 2.353363}, {4, 2.131847}, {30, 1.697261}}) {
    const NoiseMixture noise{kStudent, degrees, mean, scale};
    EXPECT_NEAR(noise.quantile(0.95), 10 + 2 * at_95, 1e-5);
    EXPECT_NEAR(noise.quantile(0.05), 10 - 2 * at_95, 1e-5);
  }
}

TEST(NoiseMixtures, DensitiesAddUpToTheirQuantilesAndMoments) {
  constexpr double kStep = 0.002;
  const std::vector<double> means{2, 5};
  const std::vector<double> scales{0.3, 0.5};
  for (const kernels::NoiseShape shape : {kNormal, kStudent, kLogNormal}) {
    const NoiseMixture noise{shape, 9, means, scales};
    const double quantile = noise.quantile(0.8);
    double below = 0;
    double mean = 0;
    double square = 0;
    for (int i = -10000; i < 50000; ++i) {
      const double value = (i + 0.5) * kStep;
      std::vector<double> logarithms(2);
      noise.add_log_densities(value, logarithms);
      const double mass = (std::exp(logarithms[0]) + std::exp(logarithms[1])) / 2 * kStep;
      below += value < quantile ? mass : 0;
      mean += mass * value;
      square += mass * value * value;
    }
    EXPECT_NEAR(below, 0.8, kStep);
    EXPECT_NEAR(noise.cdf(quantile), 0.8, 1e-7);
    EXPECT_NEAR(mean, 3.5, 1e-5);
    EXPECT_NEAR(square - mean * mean, 1.5 * 1.5 + noise.noise_variance(), 1e-4);
  }
}

}  // namespace
}  // namespace lockstep::test
