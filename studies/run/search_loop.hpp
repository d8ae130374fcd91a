// The SearchLoop asks the controller for trials, trains and stores them, and tells it the outcomes.
#pragma once

#include "studies/run/background.hpp"
#include "studies/run/bracket_runner.hpp"

namespace lockstep::studies {

class SearchLoop final : kernels::StopSignal {
 public:
  // The loop resumes from the trials that `reader` has.
  SearchLoop(const RunContext& context, const results::StudyReader& reader,
             results::StudyWriter& writer);

  // Call this once. Everything is stored when it returns.
  search::StopReason run();
  const RunProgress& progress() const { return progress_; }

 private:
  double elapsed() const { return progress_.earlier_seconds + context_.clock.seconds(); }
  bool is_out_of_time() const;
  bool cuts_short() const;
  bool raised() const override;
  bool discards_unfinished() const override;
  search::StopReason stopped() const;

  void count(const results::Trial& trial);
  void close_generation();
  std::vector<results::Trial> number(std::vector<search::Proposal> proposals) const;
  void propose_ahead(std::span<const results::Trial> generation);
  void mark_running(std::span<const results::Trial> trials);

  // These two return why the search ends with this generation, if it does.
  std::optional<search::StopReason> train_in_waves();
  std::optional<search::StopReason> train_in_rounds();
  bool train_wave(std::span<const results::Trial>& waiting);
  std::vector<int64_t> update_pool(const Wave& wave, std::span<const results::Trial> trials);
  void store_pool();
  int64_t trials_left() const;
  int affordable_trials(double seconds_per_trial, double seconds_used) const;
  void commit(std::vector<results::FinishedTrial> finished, std::vector<int64_t> leaders);

  const RunContext& context_;
  const Study& study_;
  Profile& profile_;
  const results::StudyReader& reader_;
  results::StudyWriter& writer_;
  double concurrent_trials_;
  search::WaveSizer wave_sizer_;
  std::optional<double> seconds_per_trial_;  // The latest bracket measured this.
  std::unique_ptr<search::Controller> controller_;
  // While this is valid, the controller has been told this generation, and is proposing the next.
  std::future<std::vector<search::Proposal>> next_generation_;
  TrialScorer scorer_;
  Leaderboard leaders_;
  Leaderboard earlier_leaders_;  // This and earlier_counts_ leave out the current generation.
  results::TrialCounts earlier_counts_;
  RunProgress progress_;
  Stopwatch pool_clock_;  // It started when the pool was last stored.

  bool has_partial_trials_ = false;
  double seconds_of_best_ = 0;
  int64_t last_trial_ = -1;  // This is the highest number that has ended.
  int64_t generation_ = 0;
  int64_t first_trial_ = 0;  // These two describe the current generation.
  std::map<int64_t, search::Outcome> outcomes_;

  // This thread owns the database from post() to wait(). It is declared last, so that its tasks end
  // before the members that they use are destroyed.
  Background store_{profile_, Phase::kStore};
};

}  // namespace lockstep::studies
