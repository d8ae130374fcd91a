// A Bayesian network's hyperparameters and settings, and their translation for the sampler.
#pragma once

#include "engine/families/network_parameters.hpp"
#include "engine/hmc/keys.hpp"
#include "engine/hmc/sampling.hpp"
#include "kernels/common/bnn/network.hpp"

namespace lockstep::bnn {

constexpr const char* kFamilyName = "bnn";

std::vector<Parameter> declare_parameters(Task task);
std::vector<Parameter> declare_settings();

// Such as weight_2 or bias_out.
std::string group_name(int group, int hidden);
// Such as weight_scale_2.
std::string scale_key(int group, int hidden);

// `widths` are the inputs, the hidden layers and the outputs.
Layers widths_of(const Config& config, int inputs, int outputs);
// Why so many chains of it cannot be sampled, or empty.
std::string fault_of(const Layers& widths, int chains);
// Needs an empty fault.
kernels::BnnShape shape_of(const Layers& widths, const std::string& activation);
kernels::BnnPosterior posterior_of(const Config& config, const Layers& widths, bool regresses);

bool changes_posterior(std::string_view parameter);
// The same for two configurations that have the same warm-up.
std::string warmup_key(const Config& config);

}  // namespace lockstep::bnn
