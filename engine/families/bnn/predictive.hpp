// This file computes the posterior predictive distribution of one event.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/bnn/noise.hpp"

namespace lockstep::engine::bnn {

struct Moments {
  double mean, sd;

  static Moments of(std::span<const double> values);
};

// Each draw gives a component, and they have equal weights. The scale of a log-normal one is that
// of its logarithm.
struct NoiseMixture {
  kernels::NoiseShape shape;
  int degrees;
  std::span<const double> means, scales;

  NoiseMixture part(size_t first, size_t count) const {
    return {shape, degrees, means.subspan(first, count), scales.subspan(first, count)};
  }
  // Returns the mean of the components' variances.
  double noise_variance() const;
  double cdf(double value) const;
  double quantile(double level) const;
  // Adds each component's log density at `value`.
  void add_log_densities(double value, std::span<double> sums) const;
};

double log_mean_exp(std::span<const double> logarithms);

// Turns logits, which are [class][draw], into probabilities.
void softmax_each_draw(std::span<double> logits, size_t draws);

}  // namespace lockstep::engine::bnn
