// This is the family's entry in the registry.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::bnn {

FamilyEntry entry();

}  // namespace lockstep::bnn
