#include "studies/run/search_loop.hpp"

#include <utility>

#include "studies/final/ensemble_pool.hpp"

namespace lockstep::studies {
namespace {

// Survivors tend to be larger than the first round's trials, and a bracket that overruns is lost.
constexpr double kBracketTimeFraction = 0.8;

// Until one trial has ended, the search may run for this multiple of search.seconds, or else into
// this fraction of final.seconds.
constexpr double kFirstTrialOverrun = 1.1;
constexpr double kFirstTrialFinalFraction = 0.35;
constexpr double kMinFirstTrialSeconds = 1;

// Most trials leave the pool again soon, so it is stored only so often, and a crash loses the
// models that have joined since. On a CPU, storing them takes cores from the training.
constexpr double kPoolStoreSecondsOnCpu = 30;
constexpr double kPoolStoreSecondsOnGpu = 3;

bool is_cut_short(const results::Trial& trial) {
  return find_named(trial.metrics, results::kCutShort) != nullptr;
}

size_t leaderboard_size(const Study& study) {
  return std::max<int64_t>(study.keep_models,
                           study.final && !study.final->by_ensemble ? study.final->finalists : 0);
}

}  // namespace

// The controller is told every stored generation but the last, which may be unfinished.
SearchLoop::SearchLoop(const RunContext& context, const results::StudyReader& reader,
                       results::StudyWriter& writer)
    : context_(context),
      study_(context.study),
      profile_(context.hooks.profile),
      reader_(reader),
      writer_(writer),
      concurrent_trials_(static_cast<double>(context.parallelism()) / study_.scored_folds),
      wave_sizer_(study_.budget, std::max<size_t>(1, static_cast<size_t>(concurrent_trials_))),
      controller_(search::with_growth(study_.method->make(study_.space, study_.search),
                                      study_.space, study_.search.growth)),
      scorer_(study_, context.hooks.warn),
      leaders_(study_.objectives, leaderboard_size(study_)),
      earlier_leaders_(leaders_) {
  std::vector<results::Trial> stored = reader.trials();
  progress_.earlier_seconds = reader.progress().search_seconds;
  if (std::ranges::any_of(stored, is_cut_short) && !is_out_of_time()) {
    stored.clear();
    progress_.restarted = true;
    progress_.earlier_seconds = 0;  // Otherwise the new trials would get less far than the old.
  }
  profile_.enter(Phase::kController);
  for (const results::Trial& trial : stored) {
    if (trial.generation != generation_) close_generation();
    leaders_.offer(trial);
    count(trial);
  }
  if (context.pool != nullptr) context.pool->restore(reader, stored);
  progress_.earlier_trials = progress_.counts.total();
  progress_.device = context.trainer.description();
  if (context.devices > 1) {
    progress_.device = fmt::format("{} x {}", context.devices, progress_.device);
  }
}

search::StopReason SearchLoop::run() {
  context_.hooks.report(progress_);
  std::optional<search::StopReason> stop_reason;
  if (has_partial_trials_) stop_reason = search::StopReason::kSeconds;
  while (!stop_reason && study_.budget.admits(first_trial_)) {
    profile_.enter(Phase::kController);
    stop_reason =
        study_.search.pruning == search::Pruning::kNone ? train_in_waves() : train_in_rounds();
    if (has_partial_trials_) stop_reason = search::StopReason::kSeconds;
    if (!stop_reason) close_generation();
  }
  profile_.enter(Phase::kStore);
  store_pool();
  store_.wait();
  progress_.run_seconds = context_.clock.seconds();
  return stop_reason.value_or(search::StopReason::kTrials);
}

// A study runs past its time until it has filled every gap that an interrupt left among its trials.
bool SearchLoop::is_out_of_time() const {
  if (!study_.budget.seconds) return false;
  const double seconds = *study_.budget.seconds;
  if (last_trial_ < 0) {
    const double after =
        (study_.final ? study_.final->seconds
                      : study_.settings.given<double>(study_.spec().final_fit.seconds_key))
            .value_or(0);
    return elapsed() >=
           std::max(after > 0
                        ? seconds + kFirstTrialFinalFraction * after
                        : (study_.spec().can.partial_trials ? 1 : kFirstTrialOverrun) * seconds,
                    kMinFirstTrialSeconds);
  }
  if (std::cmp_greater_equal(last_trial_, progress_.counts.total())) return false;
  const engine::FinalFitSpec& fit = study_.spec().final_fit;
  const bool leaves_time =
      study_.shares_search_budget() || fit.when == engine::FinalFitSpec::When::kAlways;
  const double kept =
      leaves_time ? std::min(fit.cost_in_trials * seconds_of_best_, seconds / 2) : 0;
  return elapsed() >= seconds - kept;
}

bool SearchLoop::cuts_short() const { return last_trial_ < 0 && study_.spec().can.partial_trials; }

bool SearchLoop::raised() const {
  return context_.hooks.interrupt.raised() || store_.has_failed() || is_out_of_time();
}

// After an interrupt, and until a trial has ended, a running epoch may still complete one.
bool SearchLoop::discards_unfinished() const {
  return last_trial_ >= 0 && !context_.hooks.interrupt.raised();
}

search::StopReason SearchLoop::stopped() const {
  return context_.hooks.interrupt.raised() ? search::StopReason::kInterrupted
                                           : search::StopReason::kSeconds;
}

void SearchLoop::count(const results::Trial& trial) {
  outcomes_.emplace(trial.number, results::outcome_of(trial, study_.objectives));
  last_trial_ = std::max(last_trial_, trial.number);
  progress_.counts.add(trial.state);
  progress_.best = leaders_.best_score();
  if (trial.score && trial.score == progress_.best) seconds_of_best_ = trial.seconds.value_or(0);
  has_partial_trials_ |= is_cut_short(trial);
}

void SearchLoop::close_generation() {
  std::vector<search::Outcome> outcomes;
  outcomes.reserve(outcomes_.size());
  for (auto& [number, outcome] : outcomes_) outcomes.push_back(std::move(outcome));
  if (!next_generation_.valid()) controller_->tell(outcomes);
  outcomes_.clear();
  first_trial_ += std::ssize(outcomes);
  ++generation_;
  earlier_leaders_ = leaders_;
  earlier_counts_ = progress_.counts;
}

std::vector<results::Trial> SearchLoop::number(std::vector<search::Proposal> proposals) const {
  std::vector<results::Trial> trials;
  trials.reserve(proposals.size());
  for (search::Proposal& proposal : proposals) {
    trials.push_back({.number = first_trial_ + std::ssize(trials),
                      .generation = generation_,
                      .parent = proposal.parent,
                      .config = std::move(proposal.config)});
  }
  for (results::Trial& trial : trials) {
    if (study_.presets.empty()) break;
    trial.config =
        study_.space.with(trial.config, study_.presets[trial.number % study_.presets.size()]);
  }
  if (first_trial_ == 0 && !trials.empty()) {
    for (const auto& [name, value] : study_.first_values.entries()) {
      trials[0].config.set(name, value);
    }
  }
  return trials;
}

void SearchLoop::propose_ahead(std::span<const results::Trial> generation) {
  std::vector<search::Outcome> told;
  told.reserve(generation.size());
  for (const results::Trial& trial : generation) {
    told.push_back({.trial = trial.number, .config = trial.config});
  }
  next_generation_ = std::async(std::launch::async, [this, outcomes = std::move(told)] {
    controller_->tell(outcomes);
    return controller_->ask(study_.search.population);
  });
}

void SearchLoop::mark_running(std::span<const results::Trial> trials) {
  store_.post([this, running = std::vector(trials.begin(), trials.end())] {
    writer_.mark_running(running);
  });
}

std::optional<search::StopReason> SearchLoop::train_in_waves() {
  std::vector<results::Trial> trials =
      number(next_generation_.valid() ? next_generation_.get()
                                      : controller_->ask(study_.search.population));
  if (trials.empty()) return search::StopReason::kExhausted;
  const bool is_last = !study_.budget.admits(trials.back().number);
  if (!controller_->reads_scores() && study_.budget.admits(trials.back().number + 1)) {
    propose_ahead(trials);
  }
  std::erase_if(trials, [&](const results::Trial& trial) {
    return !study_.budget.admits(trial.number) || outcomes_.contains(trial.number);
  });
  for (std::span<const results::Trial> waiting = trials; !waiting.empty();) {
    const bool must_train = cuts_short() && !context_.hooks.interrupt.raised();
    if ((raised() && !must_train) || !train_wave(waiting) || has_partial_trials_) return stopped();
  }
  return is_last ? std::optional(search::StopReason::kTrials) : std::nullopt;
}

// Takes the wave's trials off `waiting`, and returns whether all of them finished.
bool SearchLoop::train_wave(std::span<const results::Trial>& waiting) {
  profile_.enter(Phase::kPacking);
  const Stopwatch wave_clock;
  const std::vector<int> folds = scored_folds_of(study_);
  const size_t capacity = std::max<size_t>(1, context_.wave_size() / folds.size());
  const auto trials =
      waiting.first(wave_sizer_.next_wave(std::min(waiting.size(), capacity), elapsed()));
  std::vector<engine::Candidate> candidates;
  for (const results::Trial& trial : trials) {
    for (const int fold : folds) candidates.push_back({.config = trial.config, .fold = fold});
  }
  mark_running(trials);
  Wave wave(context_, candidates, folds.size(), *this, cuts_short());
  waiting = waiting.subspan(wave.trials());

  std::vector<results::FinishedTrial> finished;
  std::vector<size_t> indices;
  for (size_t i = 0; i < wave.trials(); ++i) {
    engine::Evaluation evaluation = wave.take_evaluation(i);
    if (evaluation.state == engine::Evaluation::State::kUnfinished) {
      // A timed study keeps an unbroken sequence, so that a trial budget can replay it.
      if (context_.hooks.interrupt.raised()) continue;
      break;
    }
    const std::vector<float> held_out = std::move(evaluation.held_out);
    const results::Trial& trial =
        finished.emplace_back(scorer_.finish(trials[i], std::move(evaluation))).trial;
    indices.push_back(i);
    leaders_.offer(trial);
    if (context_.pool != nullptr && trial.state == results::TrialState::kComplete) {
      context_.pool->add(trial.number, held_out);
    }
  }
  std::vector<size_t> leading;
  for (size_t i = 0; i < finished.size(); ++i) {
    if (leaders_.holds(finished[i].trial)) leading.push_back(indices[i]);
  }
  std::vector<results::sqlite::Blob> models = wave.stored_models(leading);
  for (size_t next = 0; results::FinishedTrial & one : finished) {
    if (leaders_.holds(one.trial)) one.model = std::move(models[next++]);
  }
  std::vector<int64_t> kept = leaders_.trials();
  if (context_.pool != nullptr) {
    std::ranges::copy(update_pool(wave, trials), std::back_inserter(kept));
  }
  if (!finished.empty() || !progress_.restarted) commit(std::move(finished), std::move(kept));
  if (pool_clock_.seconds() >
      (context_.device.is_gpu() ? kPoolStoreSecondsOnGpu : kPoolStoreSecondsOnCpu)) {
    store_pool();
  }
  wave_sizer_.record(wave.trials(), wave_clock.seconds());
  return indices.size() == wave.trials();
}

// Returns the pool's trials.
std::vector<int64_t> SearchLoop::update_pool(const Wave& wave,
                                             std::span<const results::Trial> trials) {
  profile_.enter(Phase::kEnsemble);
  context_.pool->trim();
  profile_.enter(Phase::kFetching);
  std::vector<int64_t> numbers;
  for (EnsemblePool::Member& member : context_.pool->members()) {
    numbers.push_back(member.trial);
    if (member.model != nullptr) continue;
    member.model = wave.trial_model(
        std::ranges::find(trials, member.trial, &results::Trial::number) - trials.begin());
  }
  return numbers;
}

void SearchLoop::store_pool() {
  if (context_.pool == nullptr) return;
  store_.post(context_.pool->storing(reader_, writer_));
  pool_clock_ = Stopwatch();
}

// A budget shrinks the last bracket. If the budget grows, that bracket is trained again.
std::optional<search::StopReason> SearchLoop::train_in_rounds() {
  const search::SearchSettings& settings = study_.search;
  std::vector<results::Trial> initial =
      number(controller_->ask(search::plan_bracket(settings, generation_).initial_trials));
  if (initial.empty()) return search::StopReason::kExhausted;
  const int whole =
      search::plan_bracket(settings, generation_, INT64_MAX, std::ssize(initial)).trials();
  const search::Bracket allowed =
      search::plan_bracket(settings, generation_, trials_left(), std::ssize(initial));
  const std::optional<search::StopReason> stop_reason =
      allowed.trials() < whole ? std::optional(search::StopReason::kTrials) : std::nullopt;
  if (std::ssize(outcomes_) >= allowed.trials()) return stop_reason;

  const Stopwatch clock;
  BracketOptions options{
      .generation = generation_, .max_trials = trials_left(), .cuts_short = cuts_short()};
  initial.resize(allowed.initial_trials);
  if (study_.budget.seconds) {
    if (seconds_per_trial_ && affordable_trials(*seconds_per_trial_, 0) == 0) return stopped();
    options.affordable = [&](int trained) {
      const search::Bracket so_far{trained, {allowed.rounds.front()}};
      const double measured = clock.seconds() / so_far.duration(concurrent_trials_);
      return affordable_trials(seconds_per_trial_.value_or(measured), clock.seconds());
    };
  }
  mark_running(initial);
  Leaderboard leaders = earlier_leaders_;
  BracketRunner runner(context_, options, scorer_, leaders);
  std::vector<results::FinishedTrial> finished = runner.run(std::move(initial), *this);
  if (finished.empty()) return stopped();
  seconds_per_trial_ = clock.seconds() / runner.bracket().duration(concurrent_trials_);

  leaders_ = std::move(leaders);
  progress_.counts = earlier_counts_;
  outcomes_.clear();
  std::vector<int64_t> kept = leaders_.trials();
  // The trials that a shrunk bracket pushed out may come back.
  if (runner.bracket().trials() < whole) {
    std::ranges::copy(earlier_leaders_.trials(), std::back_inserter(kept));
  }
  commit(std::move(finished), std::move(kept));
  return runner.bracket().initial_trials < allowed.initial_trials ? search::StopReason::kSeconds
                                                                  : stop_reason;
}

int64_t SearchLoop::trials_left() const {
  return study_.budget.trials.value_or(INT64_MAX) - first_trial_;
}

// Returns 0 if no bracket that ends in time would add a trial.
int SearchLoop::affordable_trials(double seconds_per_trial, double seconds_used) const {
  const double seconds =
      kBracketTimeFraction * (study_.budget.seconds.value_or(0) - elapsed() + seconds_used);
  search::Bracket bracket = search::plan_bracket(study_.search, generation_, trials_left());
  while (bracket.duration(concurrent_trials_) * seconds_per_trial > seconds) {
    if (bracket.initial_trials == 1) return last_trial_ < 0 ? 1 : 0;
    const int fewer = bracket.initial_trials - 1 - bracket.initial_trials / 64;
    bracket = search::plan_bracket(study_.search, generation_, trials_left(), fewer);
  }
  return bracket.trials() > std::ssize(outcomes_) ? bracket.initial_trials : 0;
}

// The trials are written while the next wave trains. The store is at most one wave behind.
void SearchLoop::commit(std::vector<results::FinishedTrial> finished,
                        std::vector<int64_t> leaders) {
  const bool replaces = !finished.empty() && (study_.search.pruning != search::Pruning::kNone ||
                                              (progress_.restarted && last_trial_ < 0));
  for (const results::FinishedTrial& one : finished) count(one.trial);
  store_.wait();
  store_.post([this, replaces, wave = std::move(finished), kept = std::move(leaders),
               progress = progress_] {
    if (replaces) {
      writer_.commit_generation(wave, kept, context_.clock.seconds());
    } else {
      writer_.commit_wave(wave, kept, context_.clock.seconds());
    }
    context_.hooks.report(progress);
  });
}

}  // namespace lockstep::studies
