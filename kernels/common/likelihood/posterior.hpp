// This header turns a likelihood into a posterior, under priors that are flat between the limits.
//
// A chain moves in unconstrained coordinates u, in which the posterior is about standard normal.
// With z = centre + root u, each z is transformed into its parameter's range, as in Stan.
#pragma once

#include "kernels/common/likelihood/likelihood.hpp"

namespace lockstep::kernels {

struct ConstrainedValue {
  double value, derivative;
  double log_jacobian, log_jacobian_derivative;  // The second is the derivative of the first by z.

  LOCKSTEP_PORTABLE static ConstrainedValue of(double z, double low, double high) {
    if (!is_finite(low) && !is_finite(high)) return {z, 1, 0, 0};
    if (!is_finite(high)) return {low + exp(z), exp(z), z, 1};
    if (!is_finite(low)) return {high - exp(-z), exp(-z), -z, -1};
    const double rest = exp(-fabs(z));
    const double gap = (high - low) * rest / (1 + rest);
    return {z < 0 ? low + gap : high - gap, gap / (1 + rest),
            log(high - low) - fabs(z) - 2 * log1p(rest), -tanh(z / 2)};
  }
};

// The pointers point into the device's memory.
struct LikelihoodPosterior {
  LikelihoodProblem problem;
  const double *low, *high, *centre;
  const double* root;  // [free][free]

  LOCKSTEP_PORTABLE ConstrainedValue parameter(int index, int count, const double* u) const {
    double z = centre[index];
    for (int j = 0; j < count; ++j) z += root[index * count + j] * u[j];
    return ConstrainedValue::of(z, low[index], high[index]);
  }
};

template <class Inner>
struct UnconstrainedTarget {
  using Real = double;

  Inner& inner;
  const LikelihoodPosterior& posterior;
  int count;
  double* scratch;  // [2][count]
  double log_jacobian = 0;

  template <class Team>
  LOCKSTEP_PORTABLE void gradient(Team& team, const double* u, double* out) {
    double* inner_gradient = scratch + count;
    team.for_each(count, [&](int i) { scratch[i] = posterior.parameter(i, count, u).value; });
    team.sync();
    inner.gradient(team, scratch, inner_gradient);
    double sum = 0;
    team.for_each(count, [&](int i) {
      const ConstrainedValue parameter = posterior.parameter(i, count, u);
      inner_gradient[i] =
          inner_gradient[i] * parameter.derivative + parameter.log_jacobian_derivative;
      sum += parameter.log_jacobian;
    });
    log_jacobian = team.sum(sum);
    team.for_each(count, [&](int j) {
      out[j] = 0;
      for (int i = 0; i < count; ++i) out[j] += posterior.root[i * count + j] * inner_gradient[i];
    });
    team.sync();
  }

  template <class Team>
  LOCKSTEP_PORTABLE double log_density(Team& team, const double* /*u*/) const {
    return inner.log_density(team, scratch) + log_jacobian;
  }
};

}  // namespace lockstep::kernels
