#pragma once

#include "engine/model.hpp"

namespace lockstep::likelihood {

// A fit's result as tables for people. Each value has the digits that its error warrants.
std::vector<SummaryTable> listings_of(const Json& result);

}  // namespace lockstep::likelihood
