// Values as people read them.
#pragma once

#include "base/json.hpp"

namespace lockstep {

// A score or another measured number, to six digits. A large one keeps two decimals, in which
// log likelihoods differ.
std::string figure(double value);
// Such as 0.42 s, 3 min 05 s.
std::string duration(double seconds);
// As in a study file: [tanh, relu], {min: 1, max: 3}. Null is empty.
std::string plain(const Json& json);

}  // namespace lockstep
