// Requests are what a study asks of its best fit, under `fit` and `toys`.
#pragma once

#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::engine::likelihood {

struct Requests {
  std::vector<size_t> intervals, scans;  // They are indices of free parameters.
  int scan_points = 21;
  double scan_width = 3;                      // A scan covers so many errors to each side.
  std::optional<double> interval_level;       // Without it, intervals reach one standard deviation.
  std::optional<size_t> significance, limit;  // These free parameters are tested.
  double limit_level = 0.95;
  int test_toys = 0;  // Without any, the tests use asymptotic formulae.
  int toys = 0;
  std::optional<Point> truth;  // The toys are drawn at this point, or else at the fit.

  static Requests read(const Node& root, const Description& description);
  Json json(const Description& description) const;
};

}  // namespace lockstep::engine::likelihood
