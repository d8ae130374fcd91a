// Draws as tables with the column names of Stan.
#pragma once

#include "base/table/table.hpp"
#include "engine/hmc/sampling.hpp"

namespace lockstep::hmc {

// The sampler's own columns, for the draws of all chains.
Table transition_table(std::span<const Transition> transitions, double step_size);
std::vector<Table> split_by_chain(const Table& all, size_t chains);

}  // namespace lockstep::hmc
