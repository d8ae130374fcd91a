// Keeps a tuning to what TMVA's MLP can express.
#pragma once

#include "engine/family.hpp"

namespace lockstep {

// Throws InputError for what no choice of hyperparameters would mend.
void check_for_tmva(const Family& family, const Table& features);
// Of the keys that size_tuning gives.
void narrow_for_tmva(Json& keys, Edition edition);

}  // namespace lockstep
