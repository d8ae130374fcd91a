// This file reports on a group of chains: its metrics, warnings, tables of draws and plots.
#pragma once

#include "base/table/table.hpp"
#include "base/text/text.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/hmc/sampling.hpp"

namespace lockstep::engine::hmc {

// With fewer draws in a chain, any sampler looks efficient.
constexpr int kDrawsToCompare = 100;

std::vector<MetricInfo> declare_metrics();
Metrics sampler_metrics(const Mixing& mixing, const Chains& chains, double target_acceptance);
// Returns why the chains cannot represent a posterior at all, or an empty string. That fraction of
// them may be stuck.
std::string failure_of(const Mixing& mixing, const Chains& chains, double stuck_fraction);
// `simpler` is what would mix sooner, such as "a smaller network".
Names mixing_warnings(const Metrics& metrics, std::string_view simpler);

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

}  // namespace lockstep::engine::hmc
