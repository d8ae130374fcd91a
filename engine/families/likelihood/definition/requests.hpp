// Requests holds the sections `fit` and `toys`, which say what to compute from the best fit.
#pragma once

#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::likelihood {

struct Requests {
  std::vector<size_t> intervals, scans;  // They are indices of free parameters.
  int scan_points = 21;
  double scan_width = 3;  // A scan covers so many errors to each side.
  int toys = 0;
  std::optional<Point> truth;  // The toys are drawn at this point, or else at the fit.

  static Requests read(const Node& root, const Description& description);
  Json json(const Description& description) const;
};

}  // namespace lockstep::likelihood
