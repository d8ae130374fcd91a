// This file finds CLs upper limits from the asymptotic formulae, with Asimov data.
#pragma once

#include "engine/families/likelihood/fitting/test_statistic.hpp"

namespace lockstep::engine::likelihood {

// `guess` is about the parameter's error. Throws InputError if the background is no density.
UpperLimit asymptotic_limit(const TestStatistic& statistic, double level, double guess);

}  // namespace lockstep::engine::likelihood
