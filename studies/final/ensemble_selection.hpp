// This file implements ensemble selection with replacement (Caruana et al., 2004).
#pragma once

#include "engine/evaluation/predictions.hpp"

namespace lockstep::studies {

// Returns a weight for each candidate. They sum to 1, and at most `max_members` are above 0.
//
// Each step adds the candidate that most lowers the loss of the mean prediction: log loss, or the
// squared error of standardised targets. A rank or a cut would be a noisier guide. Few events would
// pick the lucky candidates, so there the weights are a mean over random halves of the candidates.
std::vector<double> greedy_weights(const engine::Target& target, const engine::Sample& sample,
                                   std::span<const engine::Predictions> candidates,
                                   size_t max_members);

}  // namespace lockstep::studies
