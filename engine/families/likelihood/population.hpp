// Trials that are minimisations, each from the start that its configuration gives.
#pragma once

#include "engine/families/likelihood/fitting/fitter.hpp"

namespace lockstep::likelihood {

// Why the fit gave no minimum, or empty.
std::string failure_of(const Fitter& fitter, const Fit& fit);

// Fits are short, so they do not pause, and one that is stopped starts again.
std::unique_ptr<Population> make_fits(Fitter& fitter, std::span<const Candidate> candidates);

}  // namespace lockstep::likelihood
