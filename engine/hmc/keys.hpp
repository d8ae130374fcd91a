// This file declares the sampler's keys in a study file, and reads its settings from them.
#pragma once

#include "engine/hmc/settings.hpp"
#include "search/space/parameter.hpp"

namespace lockstep::engine::hmc {

// The keys of the final fit are in this section.
constexpr const char* kFinalSection = "sampler.final";

// The first function's keys go under `space`, and the second's under `sampler`.
std::vector<search::Parameter> declare_trajectory();
std::vector<search::Parameter> declare_settings();

Settings settings_of(const search::Config& config, const search::Config& settings);
// The final fit's settings take the keys under sampler.final too.
Settings final_settings_of(const search::Config& config, const search::Config& settings);

}  // namespace lockstep::engine::hmc
