// This file declares a Bayesian network's hyperparameters, and translates them for the sampler.
#pragma once

#include "engine/data/encoding.hpp"
#include "engine/families/shared_parameters.hpp"
#include "engine/hmc/keys.hpp"
#include "engine/hmc/sampling.hpp"
#include "kernels/common/bnn/network.hpp"

namespace lockstep::engine::bnn {

constexpr const char* kFamilyName = "bnn";
constexpr const char* kFinalEvents = "sampler.final.events";
constexpr const char* kFinalSeconds = "sampler.final.seconds";
constexpr const char* kFinalMaxSteps = "sampler.final.max_leapfrog_steps";
constexpr int kMaxDegrees = 100;

std::vector<search::Parameter> declare_parameters(Task task);
std::vector<search::Parameter> declare_settings();

// The names are in the order of kernels::NoiseShape.
Names noise_shapes();
bool has_varying_noise(const search::Config& config, const Target& target, Edition edition);
// Returns why the noise's keys do not go together, or an empty string.
std::string noise_error(const search::Config& config, const Target& target, bool varies);
// `rounding` is the standardised targets' rounding error.
kernels::VaryingNoise varying_noise_of(const search::Config& config, const Encoding& encoding,
                                       double rounding);

// These return names such as weight_2 or bias_out, and keys such as weight_scale_2.
std::string group_name(int group, int hidden);
std::string scale_key(int group, int hidden);

// Returns why so many chains of that network cannot be sampled, or an empty string.
std::string network_error(const search::Layers& widths, int chains);
// Returns the work of a gradient in multiplications, of which an activation counts as several.
double products_of(const search::Layers& widths, size_t events);
// The widths must pass network_error.
kernels::BnnShape shape_of(const search::Layers& widths, const std::string& activation);
kernels::BnnPosterior posterior_of(const search::Config& config, const search::Layers& widths,
                                   bool regresses, const kernels::VaryingNoise& varying);

bool changes_posterior(std::string_view parameter);
// Two configurations have the same key if they have the same warm-up.
std::string warmup_key(const search::Config& config);

}  // namespace lockstep::engine::bnn
