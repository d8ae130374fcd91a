// A bracket plans a generation's training as rounds, after each of which the worst trials stop.
//
//   halving    Jamieson and Talwalkar (2016): a fraction survives each round
//   hyperband  Li et al. (2018): generations take turns at fewer and longer rounds of halving
//   pbt        Jaderberg et al. (2017): clones of the best replace those that stop
#pragma once

#include "search/controller.hpp"

namespace lockstep::search {

// A fidelity says how far a round trains, as fractions of each trial's steps and of the events.
struct Fidelity {
  double step_fraction = 1;
  double event_fraction = 1;

  double training_fraction() const { return step_fraction * event_fraction; }
  // A round with more events restarts at step 0, and keeps the weights.
  bool restarts_after(const Fidelity& last) const { return event_fraction != last.event_fraction; }
};

struct Round {
  Fidelity fidelity;
  int survivors = 0;  // This many of the best go on to the next round.
  int children = 0;   // This many new trials join them.
};

struct Bracket {
  int initial_trials;
  std::vector<Round> rounds;

  int trials() const;
  // Returns the time in units of one whole trial, on a device that trains `parallelism` at once.
  double duration(double parallelism) const;
};

// Returns the generation's bracket, shrunk to these limits.
Bracket plan_bracket(const SearchSettings& settings, int64_t generation,
                     int64_t max_trials = INT64_MAX, int64_t max_initial_trials = INT64_MAX);

// Returns `count` clones of the best of `ranked`, each with its adjustable parameters perturbed.
std::vector<Proposal> propose_pbt_children(const Space& space, std::span<const Outcome> ranked,
                                           int count, Random& random);

}  // namespace lockstep::search
