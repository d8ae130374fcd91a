#pragma once

#include "engine/family.hpp"

namespace lockstep::likelihood {

// It declares every key. A study needs the family that shaped_by() gives.
const Family& family();

}  // namespace lockstep::likelihood
