// Whether a benchmark's networks learned. A rate means nothing unless they did.
#pragma once

#include "engine/registry.hpp"

namespace lockstep::bench {

// A network's validation loss as a share of the loss of guessing: log loss for classes, which are
// equally likely, and squared error for regression. It is infinite unless the network is complete.
double relative_loss(const Evaluation& evaluation, const Target& target);

// At least `share` of the networks must have a relative loss below `loss`.
struct Bar {
  double share;
  double loss;
};

// Throws std::runtime_error, naming `what`, unless the losses pass every bar.
void require_learning(std::string_view what, std::span<const double> losses,
                      std::span<const Bar> bars);

}  // namespace lockstep::bench
