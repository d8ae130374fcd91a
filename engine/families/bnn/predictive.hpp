// What a sample of networks predicts for one event.
#pragma once

#include <span>
#include <vector>

namespace lockstep::bnn {

struct Moments {
  double mean, sd;

  static Moments of(std::span<const double> values);
};

// Equal shares of normal distributions.
struct NormalMixture {
  std::span<const double> means, sds;

  double share_below(double value) const;
  double quantile(double level) const;
  // Adds each component's log density at `value`.
  void add_log_densities(double value, std::span<double> sums) const;
};

// The logarithm of the mean of their exponentials.
double log_mean_exp(std::span<const double> logarithms);

// Logits, [class][draw], become probabilities.
void softmax_each_draw(std::span<double> logits, size_t draws);

}  // namespace lockstep::bnn
