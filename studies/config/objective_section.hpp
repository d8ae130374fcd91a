// This file reads a study file's `objective`, and the `physics` section that some objectives use.
#pragma once

#include "base/node.hpp"
#include "engine/family.hpp"
#include "studies/dataset/raw_dataset.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// Returns the task that the first objective measures, if it measures only one.
std::optional<engine::Task> task_implied_by_objective(const Node& root,
                                                      const engine::Family& family);
engine::Objectives read_objectives(const Node& root, const engine::Family& family,
                                   const engine::Events& events, const Names& varying = {});

// Enables the target's cuts if the section is there or an objective needs it. The weights of the
// events give the default yields.
void read_physics(const Node& root, const Study& study, RawDataset& raw);
// The study has its events. Its objectives and its space's losses may imply the section's keys.
engine::RegressionGoal read_regression(const Node& root, const Study& study);
Json regression_json(const engine::RegressionGoal& goal);
Json physics_json(const kernels::CutSettings& cuts);

}  // namespace lockstep::studies
