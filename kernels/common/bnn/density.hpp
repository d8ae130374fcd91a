// BnnDensity is a Bayesian network's posterior as an HMC target. It adds the priors to a back end's
// two sums over the events, which use the stored event weights and end with a barrier:
//
//   double nll(Team&, const float* x) returns the negative log likelihood, up to a constant.
//   float nll_gradient(Team&, const float* x, float* g) writes its gradient for the network's
//     parameters, in the unit that it returns, and then the loss sum of each inferred noise.
#pragma once

#include "kernels/common/bnn/network.hpp"

namespace lockstep::kernels {

template <class Sums>
class BnnDensity {
 public:
  using Real = float;

  LOCKSTEP_PORTABLE BnnDensity(const BnnPosterior& posterior, const BnnEvents& events, Sums& sums)
      : posterior_(posterior), shape_(posterior.shape), events_(events), sums_(sums) {}

  // Returns the log posterior, up to a constant.
  template <class Team>
  LOCKSTEP_PORTABLE double log_density(Team& team, const float* x) const {
    double prior = 0;
    for (int group = 0; group < shape_.groups(); ++group) {
      const double log_scale = log_scale_of(x, group);
      prior -= own_squares(team, x, group) * exp(-2 * log_scale) / 2;
      if (!infers_scales() || !team.leads()) continue;
      const double pull = (log_scale - posterior_.log_scales[group]) / posterior_.scale_spread;
      prior -= size_of(group) * log_scale + pull * pull / 2;
    }
    team.for_each(posterior_.noises, [&](int k) {
      const double log_noise = x[shape_.parameters() + k];
      prior += (1 - events_.total_weight) * log_noise - log1p(cauchy_square(x, k)) -
               events_.total_weight * floor_barrier(x, k) / kSteepness;
    });
    return team.sum(prior) - events_.weight_unit * sums_.nll(team, x);
  }

  template <class Team>
  LOCKSTEP_PORTABLE void gradient(Team& team, const float* x, float* out) const {
    const float unit = static_cast<float>(events_.weight_unit) * sums_.nll_gradient(team, x, out);
    team.for_each(shape_.parameters(), [&](int i) {
      out[i] = -unit * out[i] - precision_of(x, posterior_.group_of(i)) * x[i];
    });
    for (int group = 0; infers_scales() && group < shape_.groups(); ++group) {
      const double squares = team.sum(own_squares(team, x, group));
      if (!team.leads()) continue;
      const double spread = posterior_.scale_spread;
      const double pull = (log_scale_of(x, group) - posterior_.log_scales[group]) / spread;
      out[posterior_.likelihood_dimension() + group] =
          static_cast<float>(precision_of(x, group) * squares - size_of(group) - pull / spread);
    }
    team.for_each(posterior_.noises, [&](int k) {
      float& derivative = out[shape_.parameters() + k];
      const double errors =
          events_.weight_unit * derivative * posterior_.precision<float>(events_, x, k);
      const auto fraction = 1 / (1 + cauchy_square<float>(x, k));
      derivative = static_cast<float>(
          errors + events_.total_weight * (floor_barrier<float>(x, k) - 1) + 2 * fraction - 1);
    });
    team.sync();
  }

 private:
  static constexpr int kSteepness = 8;

  LOCKSTEP_PORTABLE bool infers_scales() const { return posterior_.scale_spread > 0; }

  LOCKSTEP_PORTABLE int size_of(int group) const {
    return shape_.group_end(group) - shape_.group_start(group);
  }

  LOCKSTEP_PORTABLE double log_scale_of(const float* x, int group) const {
    return infers_scales() ? x[posterior_.likelihood_dimension() + group]
                           : posterior_.log_scales[group];
  }

  LOCKSTEP_PORTABLE float precision_of(const float* x, int group) const {
    return infers_scales() ? expf(-2 * x[posterior_.likelihood_dimension() + group])
                           : posterior_.precisions[group];
  }

  // Returns this member's part of a group's sum of squares.
  template <class Team>
  LOCKSTEP_PORTABLE double own_squares(Team& team, const float* x, int group) const {
    const float* values = x + shape_.group_start(group);
    double sum = 0;
    team.for_each(size_of(group),
                  [&](int i) { sum += static_cast<double>(values[i]) * values[i]; });
    return sum;
  }

  // Returns (floor / noise)^kSteepness, without which an exact fit would drive the noise to 0.
  template <class T = double>
  LOCKSTEP_PORTABLE T floor_barrier(const float* x, int k) const {
    T power = posterior_.noise_floor * exponential(-static_cast<T>(x[shape_.parameters() + k]));
    for (int exponent = 1; exponent < kSteepness; exponent *= 2) power *= power;
    return power;
  }

  // Returns the square of a noise's scale over the scale of its half-Cauchy prior.
  template <class T = double>
  LOCKSTEP_PORTABLE T cauchy_square(const float* x, int k) const {
    const T ratio = exponential(static_cast<T>(x[shape_.parameters() + k])) /
                    static_cast<T>(posterior_.standard_noise(events_, k));
    return ratio * ratio;
  }

  const BnnPosterior& posterior_;
  const BnnShape& shape_;
  const BnnEvents& events_;
  Sums& sums_;
};

}  // namespace lockstep::kernels
