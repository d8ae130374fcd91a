// This file finds a fit's covariance from central differences of its gradient, like MINUIT's HESSE.
#pragma once

#include "engine/families/likelihood/fitting/fitter.hpp"

namespace lockstep::engine::likelihood {

struct Curvature {
  // It is the inverse of the Hessian, over the directions in which that is positive.
  Matrix covariance;
  std::vector<bool> is_undetermined;  // Such a parameter moves along one of the other directions.
  std::vector<bool> is_at_limit;
  double distance = 0;  // This is the EDM, which a Newton step would still gain.

  static Curvature of(Matrix hessian);

  bool is_positive() const { return std::ranges::count(is_undetermined, true) == 0; }
  // Returns NaN if the parameter is undetermined.
  double error(size_t index) const {
    return is_undetermined[index] ? NAN : std::sqrt(covariance(index, index));
  }
  // Returns the error of a function with this gradient, or NaN likewise.
  double error_along(const Point& gradient) const;
  // Returns a value for FitTask::metric.
  std::shared_ptr<const Matrix> metric() const { return metric_without({}); }
  // This one is the conditional covariance once some parameters are fixed, times a factor.
  std::shared_ptr<const Matrix> metric_without(std::span<const size_t> fixed,
                                               double factor = 1) const;
};

struct Minimum {
  const Experiment* experiment;
  Fit fit;
  Curvature curvature;
};

// Sets the curvatures, in one population. A fit that they show to be unfinished goes on with them.
void run_hesse(Fitter& fitter, std::span<Minimum> minima);

// Returns the sandwich covariance H^-1 C H^-1, where C sums each event's squared weight times its
// score's outer product (Langenbruch, 2022).
Curvature corrected_for_weights(const Fitter& fitter, const Minimum& minimum);

}  // namespace lockstep::engine::likelihood
