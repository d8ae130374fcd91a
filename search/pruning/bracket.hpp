// How a generation trains: at once, or in rounds after each of which its worst trials leave.
//
//   halving    Jamieson and Talwalkar (2016): a share survives each round
//   hyperband  Li et al. (2018): generations take turns at fewer and longer rounds of halving
//   breeding   Jaderberg et al. (2017): copies of the best take the places of those that leave
#pragma once

#include "search/controller.hpp"

namespace lockstep {

// How far a round takes its trials, in shares of their own steps and of the training events.
struct Stage {
  double steps = 1;
  double events = 1;

  double reach() const { return steps * events; }
  // On more events, trials take their weights through all their steps again.
  bool restarts_after(const Stage& last) const { return events != last.events; }
};

struct Round {
  Stage stage;
  int survivors = 0;  // the best, which go on to the next round
  int newborn = 0;    // new trials, which join them
};

struct Bracket {
  int entrants;
  std::vector<Round> rounds;

  int trials() const;
  // In the time of one whole trial, on a device that trains `side_by_side` at once.
  double duration(double side_by_side) const;
};

// The generation's bracket, shrunk to these limits.
Bracket plan_bracket(const SearchSettings& settings, int64_t generation,
                     int64_t most_trials = INT64_MAX, int64_t most_entrants = INT64_MAX);

// Children of the best of `ranked`, with the parameters moved that a half-trained model can take.
std::vector<Proposal> breed(const Space& space, std::span<const Outcome> ranked, int children,
                            Random& random);

}  // namespace lockstep
