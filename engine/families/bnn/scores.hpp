// This file measures how well a posterior predicts, and whether another run would predict the same.
#pragma once

#include "engine/evaluation/metrics.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/families/bnn/network_sample.hpp"

namespace lockstep::engine::bnn {

std::vector<MetricInfo> declare_metrics(Task task);
// Returns whether the metric is measured on validation events.
bool needs_events(std::string_view metric);

Metrics predictive_metrics(const NetworkSample& sample, const Sample& events);
// These compare the two halves of the chains, and need no targets.
Metrics rerun_metrics(const NetworkSample& sample, const Table& features);
// Returns the lowest among the targets, in the units of the noise's floor.
double lowest_mean_noise(const NetworkSample& sample, const Table& features);
Plot coverage_plot(const NetworkSample& sample, const Sample& events);

Names sample_warnings(const Metrics& metrics);

}  // namespace lockstep::engine::bnn
