// The hyperparameters and settings that all families of networks have.
#pragma once

#include "engine/family.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "kernels/common/mlp/activation.hpp"

namespace lockstep {

// The value of an enumeration whose names are in its order.
template <class Enumeration>
Enumeration choice(const Names& names, const std::string& name) {
  return static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
}

// In the order of kernels::Activation.
Names activations();
Parameter activation_parameter(const std::string& fallback);

std::vector<Parameter> preprocessing_parameters();
bool is_preprocessing(std::string_view parameter);
// The default choice for an empty configuration.
PreprocessingChoice preprocessing_of(const Config& config);

// `mixed` says what mixed precision does.
Parameter precision_setting(const std::string& mixed);
bool chooses_mixed_precision(const kernels::Device& device, const TrainerOptions& options);

}  // namespace lockstep
