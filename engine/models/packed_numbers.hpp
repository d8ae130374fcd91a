// Lists of numbers in a stored model, as little-endian float64. A list of JSON values would be
// several times slower to build and to read.
#pragma once

#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep {

// An empty list is left out, and an absent one is empty.
void put_numbers(Json& object, const char* key, std::span<const double> numbers);
std::vector<double> numbers_under(const Json& object, const char* key);

}  // namespace lockstep
