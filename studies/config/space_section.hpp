// This file reads `space`, and checks it against what the family declares.
#pragma once

#include "base/node.hpp"
#include "search/space/space.hpp"

namespace lockstep {

// Reads one value of the parameter's type, within its limits.
Value read_value(const Node& node, const Parameter& parameter);

Space read_space(const Node& section, const std::vector<Parameter>& parameters, const Warn& warn);

}  // namespace lockstep
