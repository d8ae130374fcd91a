// This file declares the keys of a study file, other than those of a model family.
#pragma once

#include "engine/family.hpp"

namespace lockstep::studies {

const std::vector<engine::KeyInfo>& study_keys();

// Refuses a key that is not declared. For one in the wrong section, it says where it belongs.
// `family_keys` are dotted too.
void check_keys(const Node& root, const Names& family_keys);

}  // namespace lockstep::studies
