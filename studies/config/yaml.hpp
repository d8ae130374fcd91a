// This file converts YAML text to nodes, and back.
#pragma once

#include "base/json.hpp"
#include "base/node.hpp"

namespace lockstep::studies {

Node read_yaml_file(const std::filesystem::path& path);
// Parses UTF-8 text as if the file at `path` held it.
Node parse_yaml(std::string text, const std::filesystem::path& path);

// Applies KEY=VALUE, where KEY is dotted and VALUE is YAML. The value null removes the key.
void apply_override(Node& root, const std::string& assignment);
// Sets a dotted key, unless it has a value. Errors about it will name `origin`.
void set_default(Node& root, std::string_view key, const Json& value, const std::string& origin);

// Converts JSON to nodes, whose errors will name `origin`.
Node node_from(const Json& json, const std::string& origin);

std::string to_yaml(const Node& root);

}  // namespace lockstep::studies
