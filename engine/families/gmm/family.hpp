// This is the family's entry in the registry.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::gmm {

FamilyEntry entry();

}  // namespace lockstep::gmm
