// These helpers make likelihoods, and events without a target.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/fitting/fitter.hpp"

namespace lockstep::test {

// Parses JSON in which single quotes stand for double ones.
Json json_of(std::string text);
std::shared_ptr<const engine::likelihood::Description> description_of(const Json& sections);

// The columns are called x, y, z, and then x3 and so on. Weights default to 1.
engine::Events unlabelled(const std::vector<std::vector<double>>& columns,
                          std::vector<double> weights = {});
std::vector<double> normal_values(size_t count, double mean, double sigma, uint32_t index = 0);
std::vector<double> uniform_values(size_t count, double low, double high, uint32_t index = 0);

engine::likelihood::Fitter fitter_of(const Json& sections, const engine::Events& events,
                                     kernels::Device& device);

// Fits from the parameters' values, and goes on to the final fit.
std::shared_ptr<const engine::Model> final_fit(const Json& study, const engine::Events& events,
                                               kernels::Device& device,
                                               const search::Config& settings = {});

}  // namespace lockstep::test
