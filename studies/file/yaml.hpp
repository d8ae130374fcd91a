// From YAML text to nodes.
#pragma once

#include "studies/file/node.hpp"

namespace lockstep {

Node read_yaml_file(const std::filesystem::path& path);

// Applies KEY=VALUE, where KEY is dotted and VALUE is YAML. The value null removes the key.
void apply_override(Node& root, const std::string& assignment);

}  // namespace lockstep
