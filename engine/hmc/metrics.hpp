// What is measured of a group of chains, and what must be said of it.
#pragma once

#include "base/text/text.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/hmc/sampling.hpp"

namespace lockstep::hmc {

// In a chain. Fewer make any sampler look efficient.
constexpr int kDrawsToCompare = 100;

std::vector<MetricInfo> declare_metrics();
Metrics sampler_metrics(const Mixing& mixing, const Chains& chains, double target_acceptance);
// Why the chains cannot stand for a posterior at all, or empty.
std::string failure_of(const Mixing& mixing, const Chains& chains);
// `simpler` is what would mix sooner, such as "a smaller network".
Names cautions_about(const Metrics& metrics, std::string_view simpler);

}  // namespace lockstep::hmc
