// Plots that show whether chains have mixed, and which step suits them.
#pragma once

#include "engine/evaluation/plot.hpp"

namespace lockstep::hmc {

constexpr const char* kPlotSection = "Chains";

// A trace and a rank plot of each column, whose rows are [chain][draw].
Plots chain_plots(const Table& draws, size_t chains);

std::vector<TrialView> step_size_views();

}  // namespace lockstep::hmc
