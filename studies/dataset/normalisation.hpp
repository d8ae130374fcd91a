// This file scales simulated samples to the events that their cross-sections lead one to expect.
#pragma once

#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

// Multiplies each sample's scale by cross-section * luminosity / sum of generator weights. There is
// a source for each file, and `weight` is the study's.
void normalise_samples(DataFiles& files, std::span<const io::RowSource> sources,
                       const std::optional<std::string>& weight, const DataSpec& spec);

}  // namespace lockstep::studies
