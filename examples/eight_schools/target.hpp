// This is the eight schools model (Rubin, 1981), in its non-centred form:
//
//   mu ~ normal(0, 5)    tau ~ half-Cauchy(0, 5)    z ~ normal(0, 1)
//   theta = mu + tau z   effect ~ normal(theta, error)
//
// The coordinates are z, mu and the logarithm of tau.
#pragma once

#include <lockstep/kernels/common/device.hpp>
#include <lockstep/kernels/common/hmc/run_chains.hpp>

struct EightSchools {
  using Real = double;

  static constexpr int kSchools = 8;
  static constexpr int kMu = kSchools;
  static constexpr int kLogTau = kSchools + 1;
  static constexpr int kDimension = kSchools + 2;
  static constexpr double kPriorVariance = 25;

  double effects[kSchools];
  double errors[kSchools];

  LOCKSTEP_PORTABLE double log_density(const double* x) const {
    const double tau = exp(x[kLogTau]);
    // The middle term is the Jacobian of the logarithm.
    double sum =
        -x[kMu] * x[kMu] / (2 * kPriorVariance) + x[kLogTau] - log1p(tau * tau / kPriorVariance);
    for (int j = 0; j < kSchools; ++j) {
      const double pull = (effects[j] - x[kMu] - tau * x[j]) / errors[j];
      sum -= (x[j] * x[j] + pull * pull) / 2;
    }
    return sum;
  }

  LOCKSTEP_PORTABLE void gradient(const double* x, double* grad) const {
    const double tau = exp(x[kLogTau]);
    grad[kMu] = -x[kMu] / kPriorVariance;
    grad[kLogTau] = 1 - 2 * tau * tau / (kPriorVariance + tau * tau);
    for (int j = 0; j < kSchools; ++j) {
      const double on_theta = (effects[j] - x[kMu] - tau * x[j]) / (errors[j] * errors[j]);
      grad[j] = on_theta * tau - x[j];
      grad[kMu] += on_theta;
      grad[kLogTau] += on_theta * tau * x[j];
    }
  }
};

lockstep::kernels::RunChains schools_on_gpu(const EightSchools& schools,
                                            lockstep::kernels::Device& device);
