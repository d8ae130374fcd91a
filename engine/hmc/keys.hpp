// The sampler's keys in a study file.
#pragma once

#include "engine/hmc/settings.hpp"
#include "search/space/parameter.hpp"

namespace lockstep::hmc {

// The keys of the final sample are in this section.
constexpr const char* kFinalSection = "sampler.final";

// Under `space`.
std::vector<Parameter> declare_trajectory();
// Under `sampler`.
std::vector<Parameter> declare_settings();

Settings sampler_of(const Config& config, const Config& settings);
// With the keys under sampler.final.
Settings production_of(const Config& config, const Config& settings);

}  // namespace lockstep::hmc
