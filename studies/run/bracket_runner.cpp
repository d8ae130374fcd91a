#include "studies/run/bracket_runner.hpp"

namespace lockstep::studies {
namespace {

// Early forecasts are poor, so under a time budget a wave is at most this many times as large as
// all earlier waves together.
constexpr size_t kWaveGrowth = 3;

}  // namespace

std::vector<engine::Candidate> round_candidates(const search::Bracket& bracket, size_t round,
                                                const search::Config& config,
                                                std::span<const int> folds,
                                                const std::vector<engine::Snapshot>& states) {
  const search::Fidelity& fidelity = bracket.rounds[round].fidelity;
  std::vector<engine::Candidate> candidates;
  candidates.reserve(folds.size());
  for (size_t i = 0; i < folds.size(); ++i) {
    candidates.push_back(
        {.config = config,
         .snapshot = round == 0 ? engine::Snapshot() : states.at(i),
         .fold = folds[i],
         .step_fraction = fidelity.step_fraction,
         .event_fraction = fidelity.event_fraction,
         .restarts = round > 0 && fidelity.restarts_after(bracket.rounds[round - 1].fidelity)});
  }
  return candidates;
}

BracketRunner::BracketRunner(const RunContext& context, BracketOptions options, TrialScorer& scorer,
                             Leaderboard& leaders)
    : context_(context),
      study_(context.study),
      options_(std::move(options)),
      scorer_(scorer),
      leaders_(leaders),
      folds_(scored_folds_of(study_)) {}

std::vector<results::FinishedTrial> BracketRunner::run(std::vector<results::Trial> initial,
                                                       const kernels::StopSignal& stop) {
  for (results::Trial& trial : initial) active_.push_back({std::move(trial)});
  plan(active_.size());
  for (size_t round = 0; round < bracket_.rounds.size(); ++round) {
    if (!train_round(round, stop)) return {};
    if (is_cut_short_) break;
    if (round + 1 < bracket_.rounds.size()) select(round);
  }
  std::vector<results::FinishedTrial> all;
  all.reserve(finished_.size());
  for (auto& [number, trial] : finished_) all.push_back(std::move(trial));
  return all;
}

void BracketRunner::plan(size_t initial) {
  bracket_ = search::plan_bracket(study_.search, options_.generation, options_.max_trials,
                                  static_cast<int64_t>(initial));
  active_.resize(bracket_.initial_trials);
  next_number_ = active_.back().trial.number + 1;
}

bool BracketRunner::train_round(size_t round, const kernels::StopSignal& stop) {
  const bool has_time_budget = round == 0 && options_.affordable;
  const auto trials_for = [&](size_t slots) { return std::max<size_t>(1, slots / folds_.size()); };
  size_t capacity = trials_for(has_time_budget ? context_.parallelism() : context_.wave_size());
  ranking_.clear();
  for (size_t done = 0; done < active_.size();) {
    if (options_.cuts_short ? context_.hooks.interrupt.raised() : stop.raised()) return false;
    std::vector<engine::Candidate> candidates;
    for (size_t i = done; i < std::min(done + capacity, active_.size()); ++i) {
      const ActiveTrial& entry = active_[i];
      std::ranges::move(round_candidates(bracket_, round, entry.trial.config, folds_, entry.states),
                        std::back_inserter(candidates));
    }
    Wave wave(context_, candidates, folds_.size(), stop, options_.cuts_short);
    for (size_t i = 0; i < wave.trials(); ++i) {
      ActiveTrial& entry = active_[done + i];
      entry.states.clear();
      entry.evaluation = wave.take_evaluation(i);
      if (entry.evaluation.state == engine::Evaluation::State::kUnfinished) return false;
      is_cut_short_ |= find_named(entry.evaluation.metrics, results::kCutShort) != nullptr;
    }
    if (is_cut_short_) {
      finished_.clear();
      finish(wave, done);
      return true;
    }
    if (round + 1 == bracket_.rounds.size()) {
      finish(wave, done);
    } else {
      keep_states(wave, done, bracket_.rounds[round].survivors);
    }
    done += wave.trials();
    if (!has_time_budget) continue;
    const size_t affordable = options_.affordable(static_cast<int>(done));
    if (affordable == 0) return false;
    if (affordable <= done) {
      plan(done);
      break;
    }
    capacity = std::min({affordable - done, kWaveGrowth * done, trials_for(context_.wave_size())});
  }
  return true;
}

void BracketRunner::keep_states(const Wave& wave, size_t first, size_t survivors) {
  for (size_t i = first; i < first + wave.trials(); ++i) {
    if (active_[i].evaluation.state != engine::Evaluation::State::kFailed) {
      ranking_.push_back(outcome_at(i));
    }
  }
  // With several objectives, a later trial can change the order of earlier ones.
  if (study_.objectives.size() == 1) {
    search::sort_best_first(ranking_);
    for (; ranking_.size() > survivors; ranking_.pop_back()) {
      active_[ranking_.back().trial].states.clear();
    }
  }
  for (const search::Outcome& outcome : ranking_) {
    const size_t index = outcome.trial;
    for (size_t fold = 0; index >= first && fold < folds_.size(); ++fold) {
      active_[index].states.push_back(wave.save((index - first) * folds_.size() + fold));
    }
  }
}

void BracketRunner::finish(const Wave& wave, size_t first) {
  const std::span active = std::span(active_).subspan(first, wave.trials());
  for (ActiveTrial& entry : active) {
    results::FinishedTrial& ended = finished_[entry.trial.number];
    ended = scorer_.finish(entry.trial, std::move(entry.evaluation));
    leaders_.offer(ended.trial);
  }
  for (size_t i = 0; i < active.size(); ++i) {
    results::FinishedTrial& ended = finished_[active[i].trial.number];
    if (leaders_.holds(ended.trial)) ended.model = engine::serialise(*wave.trial_model(i));
  }
}

void BracketRunner::select(size_t round) {
  context_.hooks.profile.enter(Phase::kController);
  const search::Round& plan = bracket_.rounds[round];
  search::sort_best_first(ranking_);
  ranking_.resize(std::min<size_t>(ranking_.size(), plan.survivors));
  std::vector<bool> survives(active_.size());
  for (search::Outcome& outcome : ranking_) {
    survives[outcome.trial] = true;
    outcome.config = active_[outcome.trial].trial.config;
  }

  std::vector<ActiveTrial> children;
  if (!ranking_.empty()) {
    search::Random random(study_.search.seed, kernels::Stream::kPbt, next_number_);
    for (search::Proposal& child :
         search::propose_pbt_children(study_.space, ranking_, plan.children, random)) {
      const ActiveTrial& parent = active_[child.parent.value_or(0)];
      children.push_back({{.number = next_number_++,
                           .generation = options_.generation,
                           .parent = parent.trial.number,
                           .config = std::move(child.config)},
                          parent.states});
    }
  }
  std::vector<ActiveTrial> next;
  for (size_t i = 0; i < active_.size(); ++i) {
    ActiveTrial& entry = active_[i];
    if (survives[i]) {
      next.push_back(std::move(entry));
    } else {
      finished_[entry.trial.number] = scorer_.finish(entry.trial, std::move(entry.evaluation),
                                                     plan.fidelity.training_fraction());
    }
  }
  std::ranges::move(children, std::back_inserter(next));
  active_ = std::move(next);
}

// A child's best score may be its parent's, so population-based training ranks by the latest.
search::Outcome BracketRunner::outcome_at(size_t index) const {
  const engine::Evaluation& evaluation = active_[index].evaluation;
  const std::string& objective = study_.objective().name;
  results::Trial trial{.number = static_cast<int64_t>(index),
                       .score = engine::value_of(evaluation.metrics, objective),
                       .metrics = evaluation.metrics};
  const auto curve = std::ranges::find(evaluation.curves, objective, &engine::Curve::metric);
  if (study_.search.pruning == search::Pruning::kPbt && curve != evaluation.curves.end()) {
    trial.score = curve->values.back();
  }
  return results::outcome_of(trial, study_.objectives);
}

}  // namespace lockstep::studies
