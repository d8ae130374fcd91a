// The keys of a study file, other than those that a model family declares.
#pragma once

#include "studies/file/node.hpp"

namespace lockstep {

struct KeyInfo {
  std::string name;  // dotted
  std::string fallback;
  std::string help;
};

const std::vector<KeyInfo>& study_keys();

// Refuses a key that is not declared. For one in the wrong section, it says where it belongs.
// `family_keys` are dotted too.
void check_keys(const Node& root, const Names& family_keys);

}  // namespace lockstep
