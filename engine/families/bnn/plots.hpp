// Plots of a sample of networks.
#pragma once

#include "engine/families/bnn/model.hpp"

namespace lockstep::bnn {

// Of the log density, the noise and the probes.
Plots mixing_plots(const NetworkSample& sample);

// `shares` is [event][target]: how much of the predictive distribution lies below the truth.
Plot coverage_plot(const Target& target, std::span<const double> shares,
                   std::span<const double> weights);

}  // namespace lockstep::bnn
