// This file computes the posterior predictive distribution of one event.
#pragma once

#include <span>
#include <vector>

namespace lockstep::engine::bnn {

struct Moments {
  double mean, sd;

  static Moments of(std::span<const double> values);
};

// The components have equal weights.
struct NormalMixture {
  std::span<const double> means, sds;

  double cdf(double value) const;
  double quantile(double level) const;
  // Adds each component's log density at `value`.
  void add_log_densities(double value, std::span<double> sums) const;
};

double log_mean_exp(std::span<const double> logarithms);

// Turns logits, which are [class][draw], into probabilities.
void softmax_each_draw(std::span<double> logits, size_t draws);

}  // namespace lockstep::engine::bnn
