// What is measured of a group of chains, and what must be said of it.
#pragma once

#include "engine/events.hpp"
#include "engine/hmc/sampling.hpp"
#include "engine/metrics.hpp"

namespace lockstep::bnn {

// In a chain. Fewer make any sampler look efficient.
constexpr int kDrawsToCompare = 100;

std::vector<MetricInfo> declare_metrics(Task task);
// Whether it is measured on validation events.
bool needs_events(std::string_view metric);

Metrics sampler_metrics(const hmc::Mixing& mixing, const hmc::Chains& chains,
                        double target_acceptance);
// Why the chains cannot stand for a posterior at all, or empty.
std::string failure_of(const hmc::Mixing& mixing, const hmc::Chains& chains);
Names cautions_about(const Metrics& metrics);

}  // namespace lockstep::bnn
