// What a trial reports of its fit, and which trials have ended in the same place.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::likelihood {

std::string estimate_metric(std::string_view parameter);
Metrics fit_metrics(const Description& description, const Fit& fit);

struct Basin {
  double nll;
  Point point;
  size_t trials;
};

// Lowest first. Fits are in one basin if their NLLs agree. At the lowest NLL their estimates must
// agree too, within the errors, which sets mirror solutions apart.
std::vector<Basin> distinct_minima(const Fitter& fitter, std::span<const Metrics> trials,
                                   const Curvature& errors);

}  // namespace lockstep::likelihood
