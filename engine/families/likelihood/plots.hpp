#pragma once

#include "engine/families/likelihood/model.hpp"

namespace lockstep::likelihood {

// The fit over its events along each observable, and whatever its result has of correlations,
// scans, toys and chains.
Plots fit_plots(const Description& description, const FitRecord& record, const Sample& events);

}  // namespace lockstep::likelihood
