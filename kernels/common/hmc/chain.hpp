// What a back end is told of one Markov chain, and what it reports.
#pragma once

#include "kernels/common/philox.hpp"

namespace lockstep::kernels {

struct Transition {
  double log_density;  // where the chain now is
  double energy;       // likewise, with the momentum
  double acceptance;   // the chance that the proposal had
  double jump;         // its squared distance from the start, times that chance
  int steps;           // and so gradients
  bool accepted, divergent;
};

struct Trajectory {
  double step_size;
  double steps;   // on average
  double jitter;  // the share of `steps` by which one may be shorter or longer
};

// Some transitions of one chain. They follow from these fields alone, so a chain may be cut into
// jobs anywhere. The pointers are the device's.
struct ChainJob {
  int target;  // which of the caller's
  int dimension;
  Key key;
  uint32_t chain;  // with the key, picks the random numbers
  uint32_t first;  // the number of the first transition
  int count;
  Trajectory trajectory;
  const double* start;
  const double* scales;  // the roots of the inverse mass matrix's diagonal
  double* draws;         // [count][dimension]
  Transition* transitions;
  // Null, or [kEnds][dimension], for adaptation.
  double* ends;
};

// The gradient at the last draw, and the last trajectory's end with its velocity there.
enum End : int { kGradient, kProposal, kVelocity, kEnds };

}  // namespace lockstep::kernels
