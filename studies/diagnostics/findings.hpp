// These functions measure how well a model's calibration holds on events that it has not seen.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/calibration/intervals.hpp"
#include "studies/diagnostics/outputs.hpp"

namespace lockstep::studies {

// Each finding has a table for people, and the same numbers for programs.
struct Findings {
  std::vector<engine::SummaryTable> tables;
  Json json = Json::object();
  engine::Plots plots;
};

// Adds each class's expected events before and after the decision's threshold.
void add_yields(const Outputs& outputs, Findings& findings);
// Adds how much cuts sculpt the background. `before` lacks the independence, and `after` has it.
void add_sculpting(const Outputs& before, const Outputs& after, Findings& findings);
// Adds the AUC at each point of the signal's parameters, which are the last `count` features.
void add_parameter_points(const Outputs& outputs, size_t count, Findings& findings);
// Adds the intervals' coverage in each fifth of the predictions.
void add_coverage(const Outputs& outputs, const engine::Intervals& intervals, Findings& findings);

}  // namespace lockstep::studies
