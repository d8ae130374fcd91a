#pragma once

#include "engine/family.hpp"

namespace lockstep::bnn {

const Family& family();

}  // namespace lockstep::bnn
