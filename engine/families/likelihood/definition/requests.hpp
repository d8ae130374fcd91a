// What a study asks to know of its best fit: the sections `fit` and `toys`.
#pragma once

#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::likelihood {

struct Requests {
  std::vector<size_t> intervals, scans;  // of free parameters
  int scan_points = 21;
  double scan_width = 3;  // in errors, to each side
  int toys = 0;
  std::optional<Point> truth;  // of the toys, unless it is the fit

  static Requests read(const Node& root, const Description& description);
  Json json(const Description& description) const;
};

}  // namespace lockstep::likelihood
