// This file declares a Bayesian network's hyperparameters, and translates them for the sampler.
#pragma once

#include "engine/families/shared_parameters.hpp"
#include "engine/hmc/keys.hpp"
#include "engine/hmc/sampling.hpp"
#include "kernels/common/bnn/network.hpp"

namespace lockstep::engine::bnn {

constexpr const char* kFamilyName = "bnn";

std::vector<search::Parameter> declare_parameters(Task task);
std::vector<search::Parameter> declare_settings();

// These return names such as weight_2 or bias_out, and keys such as weight_scale_2.
std::string group_name(int group, int hidden);
std::string scale_key(int group, int hidden);

// Returns why so many chains of that network cannot be sampled, or an empty string.
std::string network_error(const search::Layers& widths, int chains);
// The widths must pass network_error.
kernels::BnnShape shape_of(const search::Layers& widths, const std::string& activation);
kernels::BnnPosterior posterior_of(const search::Config& config, const search::Layers& widths,
                                   bool regresses);

bool changes_posterior(std::string_view parameter);
// Two configurations have the same key if they have the same warm-up.
std::string warmup_key(const search::Config& config);

}  // namespace lockstep::engine::bnn
