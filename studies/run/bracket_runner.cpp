#include "studies/run/bracket_runner.hpp"

namespace lockstep {
namespace {

// Early forecasts are poor, so under a time budget a wave is at most this many times as large as
// all earlier waves together.
constexpr size_t kWaveGrowth = 3;

}  // namespace

std::vector<Candidate> round_candidates(const Bracket& bracket, size_t round, const Config& config,
                                        std::span<const int> folds,
                                        const std::vector<Snapshot>& states) {
  const Stage& stage = bracket.rounds[round].stage;
  std::vector<Candidate> candidates;
  candidates.reserve(folds.size());
  for (size_t i = 0; i < folds.size(); ++i) {
    candidates.push_back(
        {.config = config,
         .state = round == 0 ? Snapshot() : states.at(i),
         .fold = folds[i],
         .steps = stage.steps,
         .events = stage.events,
         .restarts = round > 0 && stage.restarts_after(bracket.rounds[round - 1].stage)});
  }
  return candidates;
}

Tournament::Tournament(const RunContext& context, TournamentRules rules, Judge& judge,
                       Leaderboard& leaders)
    : context_(context),
      study_(context.study),
      rules_(std::move(rules)),
      judge_(judge),
      leaders_(leaders),
      folds_(scored_folds_of(study_)) {}

std::vector<FinishedTrial> Tournament::play(std::vector<Trial> entrants,
                                            const kernels::StopSignal& stop) {
  for (Trial& trial : entrants) players_.push_back({std::move(trial)});
  plan(players_.size());
  for (size_t round = 0; round < bracket_.rounds.size(); ++round) {
    if (!train_round(round, stop)) return {};
    if (is_cut_short_) break;
    if (round + 1 < bracket_.rounds.size()) select(round);
  }
  std::vector<FinishedTrial> all;
  all.reserve(finished_.size());
  for (auto& [number, trial] : finished_) all.push_back(std::move(trial));
  return all;
}

void Tournament::plan(size_t entrants) {
  bracket_ = plan_bracket(study_.search, rules_.generation, rules_.most_trials,
                          static_cast<int64_t>(entrants));
  players_.resize(bracket_.entrants);
  next_number_ = players_.back().trial.number + 1;
}

bool Tournament::train_round(size_t round, const kernels::StopSignal& stop) {
  const bool is_timed = round == 0 && rules_.affordable;
  const auto trials_in = [&](size_t places) { return std::max<size_t>(1, places / folds_.size()); };
  size_t room = trials_in(is_timed ? context_.parallelism() : context_.wave_size());
  standings_.clear();
  for (size_t done = 0; done < players_.size();) {
    if (rules_.cuts_short ? context_.hooks.interrupt.raised() : stop.raised()) return false;
    std::vector<Candidate> candidates;
    for (size_t i = done; i < std::min(done + room, players_.size()); ++i) {
      const Player& player = players_[i];
      std::ranges::move(
          round_candidates(bracket_, round, player.trial.config, folds_, player.states),
          std::back_inserter(candidates));
    }
    Wave wave(context_, candidates, folds_.size(), stop, rules_.cuts_short);
    for (size_t i = 0; i < wave.trials(); ++i) {
      Player& player = players_[done + i];
      player.states.clear();
      player.evaluation = wave.take_evaluation(i);
      if (player.evaluation.state == Evaluation::State::kUnfinished) return false;
      is_cut_short_ |= find_named(player.evaluation.metrics, kCutShort) != nullptr;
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
    if (!is_timed) continue;
    const size_t affordable = rules_.affordable(static_cast<int>(done));
    if (affordable == 0) return false;
    if (affordable <= done) {
      plan(done);
      break;
    }
    room = std::min({affordable - done, kWaveGrowth * done, trials_in(context_.wave_size())});
  }
  return true;
}

void Tournament::keep_states(const Wave& wave, size_t first, size_t survivors) {
  for (size_t i = first; i < first + wave.trials(); ++i) {
    if (players_[i].evaluation.state != Evaluation::State::kFailed) {
      standings_.push_back(standing_of(i));
    }
  }
  // With several objectives, a later trial can change the order of earlier ones.
  if (study_.objectives.size() == 1) {
    sort_best_first(standings_);
    for (; standings_.size() > survivors; standings_.pop_back()) {
      players_[standings_.back().trial].states.clear();
    }
  }
  for (const Outcome& standing : standings_) {
    const size_t index = standing.trial;
    for (size_t fold = 0; index >= first && fold < folds_.size(); ++fold) {
      players_[index].states.push_back(wave.save((index - first) * folds_.size() + fold));
    }
  }
}

void Tournament::finish(const Wave& wave, size_t first) {
  const std::span players = std::span(players_).subspan(first, wave.trials());
  for (Player& player : players) {
    FinishedTrial& ended = finished_[player.trial.number];
    ended = judge_.conclude(player.trial, std::move(player.evaluation));
    leaders_.offer(ended.trial);
  }
  for (size_t i = 0; i < players.size(); ++i) {
    FinishedTrial& ended = finished_[players[i].trial.number];
    if (leaders_.holds(ended.trial)) ended.model = serialise(*wave.trial_model(i));
  }
}

void Tournament::select(size_t round) {
  context_.hooks.profile.enter(Phase::kController);
  const Round& plan = bracket_.rounds[round];
  sort_best_first(standings_);
  standings_.resize(std::min<size_t>(standings_.size(), plan.survivors));
  std::vector<bool> survives(players_.size());
  for (Outcome& standing : standings_) {
    survives[standing.trial] = true;
    standing.config = players_[standing.trial].trial.config;
  }

  std::vector<Player> newborn;
  if (!standings_.empty()) {
    Random random(study_.search.seed, kernels::Stream::kBreeding, next_number_);
    for (Proposal& child : breed(study_.space, standings_, plan.newborn, random)) {
      const Player& parent = players_[child.parent.value_or(0)];
      newborn.push_back({{.number = next_number_++,
                          .generation = rules_.generation,
                          .parent = parent.trial.number,
                          .config = std::move(child.config)},
                         parent.states});
    }
  }
  std::vector<Player> next;
  for (size_t i = 0; i < players_.size(); ++i) {
    Player& player = players_[i];
    if (survives[i]) {
      next.push_back(std::move(player));
    } else {
      finished_[player.trial.number] =
          judge_.conclude(player.trial, std::move(player.evaluation), plan.stage.reach());
    }
  }
  std::ranges::move(newborn, std::back_inserter(next));
  players_ = std::move(next);
}

// A child's best score may be its parent's, so population-based training ranks by the latest.
Outcome Tournament::standing_of(size_t index) const {
  const Evaluation& evaluation = players_[index].evaluation;
  const std::string& objective = study_.objective().name;
  Trial trial{.number = static_cast<int64_t>(index),
              .score = value_of(evaluation.metrics, objective),
              .metrics = evaluation.metrics};
  const auto curve = std::ranges::find(evaluation.curves, objective, &Curve::metric);
  if (study_.search.pruning == Pruning::kBreeding && curve != evaluation.curves.end()) {
    trial.score = curve->values.back();
  }
  return outcome_of(trial, study_.objectives);
}

}  // namespace lockstep
