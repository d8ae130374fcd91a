// One step of expectation maximisation as textbooks give it, in float64 and in the data's units.
#pragma once

#include "engine/data/events.hpp"
#include "engine/families/gmm/mixture.hpp"

namespace lockstep::test {

// The mean over the events, by weight.
double reference_log_likelihood(const gmm::Mixture& mixture, const Sample& sample);
gmm::Mixture reference_em_step(const gmm::Mixture& mixture, const Sample& sample,
                               const std::string& covariance, double regulariser);

}  // namespace lockstep::test
