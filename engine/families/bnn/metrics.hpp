// What is measured of a Bayesian network, and what must be said of it.
#pragma once

#include "engine/data/events.hpp"
#include "engine/hmc/metrics.hpp"

namespace lockstep::bnn {

std::vector<MetricInfo> declare_metrics(Task task);
// Whether it is measured on validation events.
bool needs_events(std::string_view metric);

Names cautions_about(const Metrics& metrics);

}  // namespace lockstep::bnn
