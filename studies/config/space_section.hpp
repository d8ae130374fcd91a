// This file reads `space`, and checks it against what the family declares.
#pragma once

#include "base/node.hpp"
#include "search/space/space.hpp"

namespace lockstep::studies {

// Reads one value of the parameter's type, within its limits.
search::Value read_value(const Node& node, const search::Parameter& parameter);

search::Space read_space(const Node& section, const std::vector<search::Parameter>& parameters,
                         const Warn& warn);

}  // namespace lockstep::studies
