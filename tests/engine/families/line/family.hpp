// This is the smallest useful family: it fits y = slope * x by gradient descent, on the host. It
// shows that a family needs only its own folder and an entry in the registry.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::engine::line {

FamilyEntry entry();

}  // namespace lockstep::engine::line
