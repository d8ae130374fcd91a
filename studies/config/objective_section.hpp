// This file reads a study file's `objective`, and the `physics` section that some objectives use.
#pragma once

#include "base/node.hpp"
#include "engine/family.hpp"

namespace lockstep {

// Returns the task that the first objective measures, if it measures only one.
std::optional<Task> task_implied_by_objective(const Node& root, const Family& family);
Objectives read_objectives(const Node& root, const Family& family, const Events& events,
                           const Names& varying = {});

// Enables the cuts if the section is there or an objective needs it. `all` gives the default
// yields.
kernels::CutSettings read_physics(const Node& root, const Objectives& objectives,
                                  const Target& target, const Sample& all);
Json physics_json(const kernels::CutSettings& cuts);

}  // namespace lockstep
