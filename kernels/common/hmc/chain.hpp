// This header describes one Markov chain's job for a back end, and what the back end reports.
#pragma once

#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

struct Transition {
  double log_density;  // This is taken after the accept step.
  double energy;       // So is this Hamiltonian.
  double acceptance;   // The proposal had this probability of acceptance.
  double jump;         // This is its squared distance from the start, times that probability.
  int steps;           // Each leapfrog step takes one gradient.
  bool accepted, divergent;
};

struct Trajectory {
  double step_size;
  double steps;   // A trajectory has this many leapfrog steps on average.
  double jitter;  // It may be shorter or longer by this fraction.
  // A tuned step size is near the largest stable one, and a chain can get stuck where it is
  // unstable. If this is set, every seventh trajectory takes small steps, which frees the chain.
  bool mixes_step_sizes;

  LOCKSTEP_PORTABLE bool takes_small_steps(uint32_t transition) const {
    return mixes_step_sizes && transition % 7 == 6;
  }
  LOCKSTEP_PORTABLE double step_size_of(uint32_t transition) const {
    return takes_small_steps(transition) ? step_size / 3 : step_size;
  }
};

// A job is some transitions of one chain. They follow from these fields alone, so a chain may be
// cut into jobs anywhere. The pointers point into the device's memory.
struct ChainJob {
  int target;  // This indexes the caller's targets.
  int dimension;
  Key key;
  uint32_t chain;  // This and the key select the random numbers.
  uint32_t first;  // The first transition has this number.
  int count;
  Trajectory trajectory;
  const double* start;
  const double* scales;  // These are the square roots of the inverse mass matrix's diagonal.
  double* draws;         // [count][dimension]
  Transition* transitions;
  // Adaptation reads this array of [kEnds][dimension]. It may be null.
  double* ends;
};

// ChainJob::ends holds the gradient at the last draw, the last proposal, and the velocity there.
enum EndRow : int { kGradient, kProposal, kVelocity, kEnds };

}  // namespace lockstep::kernels
