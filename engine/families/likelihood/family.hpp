// This is the family's entry in the registry.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::likelihood {

FamilyEntry entry();

}  // namespace lockstep::likelihood
