// A BracketRunner trains a generation round by round, as its bracket says. Between rounds the
// survivors' snapshots wait on the host, and the next round packs them again.
#pragma once

#include <map>

#include "search/pruning/bracket.hpp"
#include "studies/run/leaderboard.hpp"
#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"

namespace lockstep::studies {

struct BracketOptions {
  int64_t generation;
  int64_t max_trials;
  // Under a time budget, this is called after each wave of the first round with the number of
  // trials trained so far. It returns how many the budget allows, or 0 to abandon the bracket.
  std::function<int(int trained)> affordable;
  // If set, the bracket ends with the wave in which the time runs out, and keeps its partial
  // trials.
  bool cuts_short = false;
};

// Returns a trial's candidates for a round. After the first they resume `states`, one for each
// fold.
std::vector<engine::Candidate> round_candidates(const search::Bracket& bracket, size_t round,
                                                const search::Config& config,
                                                std::span<const int> folds,
                                                const std::vector<engine::Snapshot>& states);

class BracketRunner {
 public:
  // The runner offers the complete trials to `leaders`, and keeps the models of those that it
  // holds.
  BracketRunner(const RunContext& context, BracketOptions options, TrialScorer& scorer,
                Leaderboard& leaders);

  // Call this once, with consecutively numbered trials. It returns all trials in order, or none if
  // the bracket was stopped or abandoned.
  std::vector<results::FinishedTrial> run(std::vector<results::Trial> initial,
                                          const kernels::StopSignal& stop);
  const search::Bracket& bracket() const { return bracket_; }

 private:
  struct ActiveTrial {
    results::Trial trial;
    std::vector<engine::Snapshot> states;  // [scored fold]
    engine::Evaluation evaluation;
  };

  void plan(size_t initial);
  bool train_round(size_t round, const kernels::StopSignal& stop);
  void keep_states(const Wave& wave, size_t first, size_t survivors);
  void finish(const Wave& wave, size_t first);
  void select(size_t round);
  search::Outcome outcome_at(size_t index) const;

  const RunContext& context_;
  const Study& study_;
  BracketOptions options_;
  TrialScorer& scorer_;
  Leaderboard& leaders_;
  std::vector<int> folds_;
  search::Bracket bracket_{};
  std::vector<ActiveTrial> active_;       // These are this round's trials, by number.
  std::vector<search::Outcome> ranking_;  // These may still survive. `trial` indexes active_.
  std::map<int64_t, results::FinishedTrial> finished_;
  int64_t next_number_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace lockstep::studies
