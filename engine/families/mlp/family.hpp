#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

// Multilayer perceptrons for classification and regression.
const Family& family();

}  // namespace lockstep::mlp
