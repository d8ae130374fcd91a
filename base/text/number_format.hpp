// This file formats values for people to read.
#pragma once

#include "base/json.hpp"

namespace lockstep::inline base {

// Formats a score or another measured number to six digits. A large one keeps two decimals, in
// which log likelihoods differ.
std::string format_number(double value);
// Returns a text such as "0.42 s" or "3 min 05 s".
std::string format_duration(double seconds);
// Formats a value as in a study file, such as [tanh, relu] or {min: 1}. Null gives no text.
std::string format_value(const Json& json);

}  // namespace lockstep::inline base
