// This is a textbook step of expectation maximisation, in float64 and in the data's units.
#pragma once

#include "engine/data/events.hpp"
#include "engine/families/gmm/mixture.hpp"

namespace lockstep::test {

// Returns the weighted mean over the events.
double reference_log_likelihood(const engine::gmm::Mixture& mixture, const engine::Sample& sample);
engine::gmm::Mixture reference_em_step(const engine::gmm::Mixture& mixture,
                                       const engine::Sample& sample, const std::string& covariance,
                                       double regulariser);

}  // namespace lockstep::test
