// This file declares and computes the metrics of a group of chains, and warns of poor ones.
#pragma once

#include "base/text/text.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/hmc/sampling.hpp"

namespace lockstep::hmc {

// With fewer draws in a chain, any sampler looks efficient.
constexpr int kDrawsToCompare = 100;

std::vector<MetricInfo> declare_metrics();
Metrics sampler_metrics(const Mixing& mixing, const Chains& chains, double target_acceptance);
// Returns why the chains cannot represent a posterior at all, or an empty string.
std::string failure_of(const Mixing& mixing, const Chains& chains);
// `simpler` is what would mix sooner, such as "a smaller network".
Names mixing_warnings(const Metrics& metrics, std::string_view simpler);

}  // namespace lockstep::hmc
