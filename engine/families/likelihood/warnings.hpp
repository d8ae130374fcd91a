// What a user must be told of a likelihood and of its fit, in plain sentences.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::likelihood {

// Of what is known before the fit.
Names remarks_on(const Description& description, const Sample& sample);

Names cautions_about(const Fitter& fitter, const Minimum& minimum);

}  // namespace lockstep::likelihood
