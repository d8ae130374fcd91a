// This is the family's entry in the registry.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::mlp {

FamilyEntry entry();

}  // namespace lockstep::mlp
