#include "studies/runner.hpp"

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/version.hpp"
#include "results/database.hpp"
#include "results/study_lock.hpp"
#include "results/writer.hpp"
#include "studies/background.hpp"
#include "studies/record.hpp"

namespace lockstep {
namespace {

constexpr const char* kOutOfRange = "out_of_range";

// The best trials so far, which are the ones that keep their models.
class Leaderboard {
 public:
  Leaderboard(Direction direction, size_t places) : direction_(direction), places_(places) {}

  void offer(const Trial& trial) {
    if (!trial.score) return;
    entries_.insert(entry_of(trial));
    if (entries_.size() > places_) entries_.erase(std::prev(entries_.end()));
  }

  bool holds(const Trial& trial) const { return trial.score && entries_.contains(entry_of(trial)); }

  std::optional<double> best_score() const {
    if (entries_.empty()) return std::nullopt;
    return merit(direction_, -entries_.begin()->first);
  }

 private:
  using Entry = std::pair<double, int64_t>;  // sorts best first; of equals, the earliest

  Entry entry_of(const Trial& trial) const {
    return {-merit(direction_, trial.score.value_or(0)), trial.number};
  }

  Direction direction_;
  size_t places_;
  std::set<Entry> entries_;
};

class Run final : kernels::StopSignal {
 public:
  Run(Study& study, const kernels::Device& device, std::unique_ptr<Engine> engine,
      sqlite::Connection& db, const StudyRecord& record, const RunHooks& hooks)
      : study_(study),
        engine_(std::move(engine)),
        hooks_(hooks),
        profile_(hooks.profile),
        wave_size_(device.wave_size()),
        pace_(study.budget, device.parallelism()),
        writer_(db, record, engine_->description()),
        reader_(db, study.name),
        controller_(study.method->make(study.space, study.search)),
        leaders_(study.objective.direction, study.keep_models),
        metrics_(study.family->metrics(study.events.target.task)) {}

  StudySummary finish() {
    replay();
    hooks_.report(progress_);
    const Ending ending = search();
    profile_.enter(Phase::kFinishing);
    engine_.reset();  // the test events may need its memory
    controller_.reset();
    outcomes_.clear();

    profile_.enter(Phase::kStore);
    store_.wait();
    if (progress_.best && study_.events.test.size() > 0) score_on_test_events();
    writer_.end(to_text(ending), clock_.seconds());
    if (!progress_.best && ending != Ending::kInterrupted) explain_failure();
    return reader_.summary();
  }

 private:
  double spent() const { return progress_.earlier_seconds + clock_.seconds(); }

  // A study goes on past its time until it has trials, and no gap among them that an interrupt
  // left.
  bool is_out_of_time() const {
    const bool is_unbroken =
        last_trial_ >= 0 && std::cmp_less(last_trial_, progress_.counts.total());
    return is_unbroken && study_.budget.is_out_of_time(spent());
  }

  bool raised() const override {
    return hooks_.interrupt.raised() || store_.has_failed() || is_out_of_time();
  }

  // Tells the controller every stored generation but the last, which may be unfinished.
  void replay() {
    const std::vector<Trial> stored = reader_.trials();
    progress_.earlier_seconds = reader_.summary().seconds;
    profile_.enter(Phase::kController);
    for (const Trial& trial : stored) {
      if (trial.generation != generation_) close_generation();
      leaders_.offer(trial);
      count(trial);
    }
    progress_.earlier_trials = progress_.counts.total();
    progress_.device = engine_->description();
  }

  void count(const Trial& trial) {
    Outcome outcome{trial.number, trial.config};
    if (trial.score) outcome.merit = merit(study_.objective.direction, *trial.score);
    outcomes_.emplace(trial.number, std::move(outcome));
    last_trial_ = std::max(last_trial_, trial.number);
    progress_.counts.add(trial.state);
    progress_.best = leaders_.best_score();
  }

  void close_generation() {
    std::vector<Outcome> outcomes;
    outcomes.reserve(outcomes_.size());
    for (auto& [number, outcome] : outcomes_) outcomes.push_back(std::move(outcome));
    controller_->tell(outcomes);
    outcomes_.clear();
    first_trial_ += std::ssize(outcomes);
    ++generation_;
  }

  Ending search() {
    for (; study_.budget.admits(first_trial_); close_generation()) {
      std::vector<Proposal> proposals = controller_->ask();
      if (proposals.empty()) return Ending::kExhausted;
      std::vector<Trial> waiting;
      int64_t number = first_trial_;
      for (Proposal& proposal : proposals) {
        if (study_.budget.admits(number) && !outcomes_.contains(number)) {
          waiting.push_back({.number = number,
                             .generation = generation_,
                             .parent = proposal.parent,
                             .config = std::move(proposal.config)});
        }
        ++number;
      }
      if (!train(waiting)) {
        return hooks_.interrupt.raised() ? Ending::kInterrupted : Ending::kSeconds;
      }
      if (!study_.budget.admits(number - 1)) break;
    }
    return Ending::kTrials;
  }

  // Returns whether all of them finished.
  bool train(std::span<const Trial> waiting) {
    while (!waiting.empty()) {
      if (raised()) return false;
      profile_.enter(Phase::kPacking);
      std::vector<Candidate> candidates;
      const size_t wanted = pace_.next_wave(std::min(waiting.size(), wave_size_), spent());
      for (const Trial& trial : waiting.first(wanted)) candidates.push_back({trial.config});
      candidates.resize(engine_->fitting(candidates));
      if (!train_wave(waiting.first(candidates.size()), candidates)) return false;
      waiting = waiting.subspan(candidates.size());
    }
    return true;
  }

  bool train_wave(std::span<const Trial> trials, std::span<const Candidate> candidates) {
    const Stopwatch wave_clock;
    store_.post([this, running = std::vector(trials.begin(), trials.end())] {
      writer_.mark_running(running);
    });
    const std::unique_ptr<Population> population = engine_->pack(candidates);
    profile_.enter(Phase::kKernels);
    population->advance(Population::kToTheEnd, *this);
    profile_.enter(Phase::kFetching);
    std::vector<Evaluation> evaluations = population->evaluate();

    std::vector<FinishedTrial> finished;
    std::vector<size_t> indices;
    for (size_t i = 0; i < trials.size(); ++i) {
      if (evaluations[i].state == Evaluation::State::kUnfinished) {
        // A timed study keeps an unbroken sequence, so that a trial budget can replay it.
        if (hooks_.interrupt.raised()) continue;
        break;
      }
      finished.push_back(conclude(trials[i], std::move(evaluations[i])));
      indices.push_back(i);
      leaders_.offer(finished.back().trial);
    }
    for (size_t i = 0; i < finished.size(); ++i) {
      if (leaders_.holds(finished[i].trial)) {
        finished[i].model = serialise(*population->model(indices[i]));
      }
      count(finished[i].trial);
    }
    commit(std::move(finished));
    pace_.record(trials.size(), wave_clock.seconds());
    profile_.enter(Phase::kController);
    return indices.size() == trials.size();
  }

  // The wave is written while the next one trains. The store is never more than one wave behind.
  void commit(std::vector<FinishedTrial> finished) {
    store_.wait();
    store_.post([this, wave = std::move(finished), progress = progress_] {
      writer_.commit_wave(wave, study_.keep_models, clock_.seconds());
      hooks_.report(progress);
    });
  }

  FinishedTrial conclude(Trial trial, Evaluation evaluation) {
    trial.seconds = evaluation.seconds;
    if (evaluation.state == Evaluation::State::kComplete) {
      trial.state = TrialState::kComplete;
      trial.score = value_of(evaluation.metrics, study_.objective.name);
      trial.metrics = std::move(evaluation.metrics);
      flag_range(trial.metrics, fmt::format("trial {}", trial.number));
    } else {
      trial.state = TrialState::kFailed;
      trial.reason = evaluation.reason;
    }
    return {std::move(trial), std::move(evaluation.curves)};
  }

  void flag_range(Metrics& metrics, const std::string& whose) {
    constexpr double kRounding = 1e-9;
    bool outside = false;
    for (const MetricInfo& metric : metrics_) {
      const double value = value_of(metrics, metric.name);
      if (std::isnan(value) ||
          (value >= metric.low - kRounding && value <= metric.high + kRounding)) {
        continue;
      }
      outside = true;
      if (!flagged_.insert(metric.name).second) continue;
      hooks_.warn(fmt::format(
          "{} of {} is {:.6g}, which only negative weights make possible: there are too few events "
          "to trust it. Such scores are marked {} among their metrics.",
          metric.name, whose, value, kOutOfRange));
    }
    if (outside) metrics.push_back({kOutOfRange, 1});
  }

  void score_on_test_events() {
    const int64_t best = reader_.best().number;
    const std::unique_ptr<Model> model = reader_.model(best);
    profile_.enter(Phase::kTestScoring);
    Metrics metrics = model->score(std::move(study_.events.test));
    flagged_.clear();
    flag_range(metrics, "the test events");
    profile_.enter(Phase::kStore);
    writer_.store_test(best, metrics);
  }

  [[noreturn]] void explain_failure() const {
    const Trial first = reader_.trial(0);
    throw std::runtime_error(fmt::format(
        "no trial is complete: {} failed. In trial 0, {}. Its configuration is {}. Lower any rate "
        "or scale that is large, and start again with --set name=NEW_NAME.",
        with_commas(progress_.counts.failed), first.reason.value_or("nothing was recorded"),
        dump(first.config.json())));
  }

  const Stopwatch clock_;
  Study& study_;  // its test events are used up at the end
  std::unique_ptr<Engine> engine_;
  const RunHooks& hooks_;
  Profile& profile_;
  size_t wave_size_;
  Pace pace_;
  StudyWriter writer_;
  StudyReader reader_;
  std::unique_ptr<Controller> controller_;
  Leaderboard leaders_;
  std::vector<MetricInfo> metrics_;
  std::set<std::string> flagged_;
  RunProgress progress_;

  int64_t last_trial_ = -1;  // the highest that has ended
  int64_t generation_ = 0;
  int64_t first_trial_ = 0;              // of this generation
  std::map<int64_t, Outcome> outcomes_;  // likewise

  // It has the database from post() to wait(). It comes last, to end before what its tasks use.
  Background store_{profile_, Phase::kStore};
};

void check_stored(sqlite::Connection& db, const StudyRecord& record, const std::string& device,
                  const std::filesystem::path& database, const Warn& warn) {
  if (!contains(study_names(db), record.name)) return;
  const StudySummary stored = StudyReader(db, record.name).summary();
  if (stored.counts.total() == 0) return;
  check_resumable(stored.study, record, database);
  if (stored.device == device && stored.version == version()) return;
  warn(
      fmt::format("this study last ran with lockstep {} on {}, and goes on with {} on {}. Their "
                  "rounding may differ, so it need not match an uninterrupted run exactly.",
                  stored.version, stored.device, version(), device));
}

}  // namespace

StudySummary run_study(Study study, kernels::Device& device, const std::filesystem::path& database,
                       const RunHooks& hooks) {
  hooks.profile.enter(Phase::kPreprocessing);
  const StudyRecord record = record_of(study);
  Events& events = study.events;
  std::unique_ptr<Engine> engine = study.family->prepare(
      {events.target, std::move(events.train), std::move(events.validation)}, device,
      {study.search.seed, study.objective.name, study.settings, hooks.warn});
  hooks.profile.enter(Phase::kStore);
  sqlite::Connection db = open_for_writing(database);
  const StudyLock lock(database, study.name);
  check_stored(db, record, engine->description(), database, hooks.warn);
  return Run(study, device, std::move(engine), db, record, hooks).finish();
}

}  // namespace lockstep
