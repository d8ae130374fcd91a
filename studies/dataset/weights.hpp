// This file checks event weights, and applies the study's options to them.
#pragma once

#include "studies/config/data_section.hpp"

namespace lockstep {

// Refuses a sample or a class whose weights sum to 0 or less. Then it applies the policy for
// negative weights to the training events, and balances the classes of each sample if asked.
void prepare_weights(Events& events, const DataSpec& spec, const Warn& warn);

}  // namespace lockstep
