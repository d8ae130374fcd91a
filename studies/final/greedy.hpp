// Ensemble selection with replacement (Caruana et al., 2004).
#pragma once

#include "engine/evaluation/predictions.hpp"

namespace lockstep {

// A weight for each candidate, of which at most `most` are above 0. They sum to 1.
//
// Each step adds the candidate that most lowers the loss of the mean prediction: log loss, or the
// squared error of standardised targets. A rank or a cut would be a noisier guide. Few events would
// pick the lucky candidates, so there the weights are a mean over random halves of the candidates.
std::vector<double> greedy_weights(const Target& target, const Sample& sample,
                                   std::span<const Predictions> candidates, size_t most);

}  // namespace lockstep
