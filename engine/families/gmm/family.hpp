#pragma once

#include "engine/family.hpp"

namespace lockstep::gmm {

const Family& family();

}  // namespace lockstep::gmm
