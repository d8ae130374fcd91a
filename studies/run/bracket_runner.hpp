// Trains a generation round by round, as its bracket says. Between rounds the survivors' states
// wait on the host, and the next round packs them anew.
#pragma once

#include <map>

#include "search/pruning/bracket.hpp"
#include "studies/run/leaderboard.hpp"
#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"

namespace lockstep {

struct TournamentRules {
  int64_t generation;
  int64_t most_trials;
  // Asked after each wave of the first round, with the entrants that have trained: how many there
  // is time for, or 0 to give up. It is empty without a time budget.
  std::function<int(int trained)> affordable;
  // Whether the wave that the time runs out in ends the tournament, as far as it has got.
  bool cuts_short = false;
};

// A trial's candidates in that round. After the first, they go on from `states`, one for each fold.
std::vector<Candidate> round_candidates(const Bracket& bracket, size_t round, const Config& config,
                                        std::span<const int> folds,
                                        const std::vector<Snapshot>& states);

class Tournament {
 public:
  // It offers the complete trials to `leaders`, and gives those that it holds their models.
  Tournament(const RunContext& context, TournamentRules rules, Judge& judge, Leaderboard& leaders);

  // Once. The entrants' numbers run on without a gap. Returns all trials in order, or none if it
  // was stopped or gave up.
  std::vector<FinishedTrial> play(std::vector<Trial> entrants, const kernels::StopSignal& stop);
  const Bracket& bracket() const { return bracket_; }

 private:
  struct Player {
    Trial trial;
    std::vector<Snapshot> states;  // of each scored fold
    Evaluation evaluation;
  };

  void plan(size_t entrants);
  bool train_round(size_t round, const kernels::StopSignal& stop);
  void keep_states(const Wave& wave, size_t first, size_t survivors);
  void finish(const Wave& wave, size_t first);
  void select(size_t round);
  Outcome standing_of(size_t index) const;

  const RunContext& context_;
  const Study& study_;
  TournamentRules rules_;
  Judge& judge_;
  Leaderboard& leaders_;
  std::vector<int> folds_;
  Bracket bracket_{};
  std::vector<Player> players_;     // of this round, by number
  std::vector<Outcome> standings_;  // of those that still have a chance; `trial` indexes players_
  std::map<int64_t, FinishedTrial> finished_;
  int64_t next_number_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace lockstep
