// This file warns of a likelihood's inputs before the fit, and of its minimum afterwards.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::likelihood {

Names input_warnings_of(const Description& description, const Sample& sample);
Names fit_warnings(const Fitter& fitter, const Minimum& minimum);

}  // namespace lockstep::likelihood
