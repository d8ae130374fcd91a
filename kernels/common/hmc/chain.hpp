// What a back end is told of one Markov chain, and what it reports.
#pragma once

#include "kernels/common/random/philox.hpp"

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
  // A tuned step is near the largest that is stable, and a chain can reach a place where it is not.
  // If it is cautious, every seventh trajectory takes small steps, and so can leave again.
  bool is_cautious;

  LOCKSTEP_PORTABLE bool takes_small_steps(uint32_t transition) const {
    return is_cautious && transition % 7 == 6;
  }
  LOCKSTEP_PORTABLE double step_size_of(uint32_t transition) const {
    return takes_small_steps(transition) ? step_size / 3 : step_size;
  }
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
