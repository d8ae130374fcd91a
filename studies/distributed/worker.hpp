// This file holds what a rank does to train its part of a population.
#pragma once

#include "studies/distributed/transport.hpp"
#include "studies/start.hpp"

namespace lockstep::cluster {

// Runs on each rank but 0, and answers requests until kExit. Every error goes to rank 0, including
// those of `start`.
void serve(Transport& transport, const std::function<Start(const Resumption&)>& start);

}  // namespace lockstep::cluster
