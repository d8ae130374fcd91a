// A parameterised classifier has the signal's parameters, such as its mass, among its inputs (Baldi
// et al., 2016). The background has none, so each of its events gets those of a signal event.
#pragma once

#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

// There is a source for each file. The requests follow the order of data.parameters.
std::vector<io::ColumnRequest> parameter_requests(const DataSpec& spec, const DataFiles& files,
                                                  std::span<const io::RowSource> sources);

// The parameters are the sample's last spectators. Throws InputError if a signal event lacks one.
void check_parameters(std::span<const io::ColumnRequest> requests, const engine::Target& target,
                      const engine::Sample& all, const io::RowOrigins& origins);

// Turns those spectators into the last features, and draws the background's. If the signal lies on
// a grid, each of its points first gets the same weight, so that none is too light to be learned.
void add_parameters(size_t count, int signal, uint64_t seed, engine::Sample& all);

}  // namespace lockstep::studies
