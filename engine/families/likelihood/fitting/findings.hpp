// These functions add what follows from the best fit and its errors to a result, without further
// fits.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::engine::likelihood {

// Adds the formulas' values to `estimates`, and any `yields_in_gaps`, each with its propagated
// error.
void add_derived_estimates(const Description& description, const Point& point,
                           const Curvature& errors, Json& result);
// Adds `goodness_of_fit` with any warning, and the matrix that gives sWeights.
void add_checks_on_events(const Fitter& fitter, const Point& point, Json& result);

}  // namespace lockstep::engine::likelihood
