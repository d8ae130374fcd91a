// This file presents the draws of chains as tables, and as plots that show whether they have mixed.
#pragma once

#include "base/table/table.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/hmc/sampling.hpp"

namespace lockstep::hmc {

// Appends a column whose cell in each row is value(row).
void add_column(Table& table, std::string name, size_t rows,
                const std::function<double(size_t)>& value);
// Returns the sampler's own columns for the draws of all chains, with Stan's names.
Table transition_table(std::span<const Transition> transitions, double step_size);
std::vector<Table> split_by_chain(const Table& all, size_t chains);

constexpr const char* kPlotSection = "Chains";

// Returns a trace and a rank plot of each column, whose rows are [chain][draw].
Plots chain_plots(const Table& draws, size_t chains);

std::vector<TrialView> step_size_views();

}  // namespace lockstep::hmc
