#pragma once

#include "engine/data/events.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/families/gmm/mixture.hpp"

namespace lockstep::gmm {

// The components over the events: in pairs of the first columns, and along each of those.
Plots mixture_plots(const Names& columns, const Mixture& mixture, const Sample& events);

}  // namespace lockstep::gmm
