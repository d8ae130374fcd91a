// The space that `lockstep tune` searches.
#pragma once

#include "engine/family.hpp"

namespace lockstep::mlp {

// As Family::recipe.
Json recipe_for(const Events& events, const Config& settings, const Allowance& allowance);

}  // namespace lockstep::mlp
