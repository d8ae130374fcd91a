#include "studies/final/ensemble_builder.hpp"

#include <map>
#include <numeric>

#include "base/system/parallel.hpp"
#include "studies/config/search_section.hpp"
#include "studies/final/ensemble_selection.hpp"
#include "studies/final/spread.hpp"
#include "studies/final/validation.hpp"
#include "studies/run/trial_scorer.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMaxBaselineEvents = 50000;
constexpr int64_t kLinear = -1;  // The linear baseline stands among the finalists as this trial.
constexpr double kClosingFraction = 0.05;  // This much of final.seconds follows the training.
// The ensemble is made smaller if testing it would overrun the budget by more than this fraction.
constexpr double kOverrunFraction = 0.08;
constexpr double kBaselineFraction = 0.1;  // The baseline gets this much of the time budget.
constexpr size_t kWorkPerEvent = 256;      // in bytes of equivalent work

}  // namespace

EnsembleBuilder::EnsembleBuilder(const Study& study, const FinalSettings& settings,
                                 ModelEvaluator& evaluator, kernels::Device& device)
    : study_(study),
      target_(study.events.target),
      settings_(settings),
      evaluator_(evaluator),
      device_(device),
      selection_events_(HeldOutEvents::of(study.events)) {
  if (settings.by_ensemble) pool_.emplace(study, selection_events_, settings.finalists, device);
  engine::Events few = study.events.thinned(affordable_events(target_, kMaxBaselineEvents));
  const double seconds =
      kBaselineFraction * (study.budget.seconds.value_or(0) + settings.seconds.value_or(HUGE_VAL));
  baseline_ =
      std::async(std::launch::async, [events = std::move(few), refits = study.refits(), seconds] {
        return Baseline(events, refits, seconds);
      });
}

// A user's own metric is called only on the user's thread.
void EnsembleBuilder::begin_search() {
  side_work_ = side_work(device_.is_gpu() && !study_.own_metric);
  scored_baseline_ = std::async(side_work_, [this] { return score_baseline(); });
}

EnsembleBuilder::ScoredBaseline EnsembleBuilder::score_baseline() {
  Baseline baseline = baseline_.get();
  const Stopwatch clock;
  Finalist linear({.number = kLinear}, 0, held_out_.size());
  for (size_t fold = 0; fold < held_out_.size(); ++fold) {
    linear.models[fold] = baseline.model(fold);
    // An ensemble encodes a block of rows at a time, which one-hot inputs need.
    linear.held_out[fold] =
        engine::Ensemble(target_, {{linear.models[fold]}}).predictions(held_out_[fold].features);
  }
  results::ModelScores scores = baseline.score(study_, held_out_, linear.held_out);
  return {std::move(baseline), std::move(linear), std::move(scores), clock.seconds()};
}

std::optional<int64_t> EnsembleBuilder::build(const RunContext& context,
                                              const RunProgress& progress,
                                              const results::StudyReader& reader,
                                              results::StudyWriter& writer) {
  results::FinalEvaluation evaluation{.trials = progress.counts.total(),
                                      .settings = dump(final_json(settings_))};
  for (const results::StoredResult& result : reader.results()) {
    const std::optional<results::FinalEvaluation>& stored = result.final_evaluation;
    if (stored && stored->trials == evaluation.trials && stored->settings == evaluation.settings &&
        !stored->lacks_refit && !progress.restarted) {
      return result.number;
    }
  }
  Profile& profile = context.hooks.profile;
  profile.enter(Phase::kTestScoring);
  auto [baseline, linear, linear_scores, scoring_seconds] = scored_baseline_.get();
  evaluation.linear = std::move(linear_scores);
  // Two more models will be tested. If there is no time for that, one trial serves as both.
  const double end = deadline(progress) - 2 * scoring_seconds;
  const double overrun =
      kOverrunFraction * (study_.budget.seconds.value_or(0) + settings_.seconds.value_or(0));
  if (end + overrun < context.clock.seconds()) settings_.finalists = 1;
  FinalistTrainer trainer(context, settings_, held_out_, end, evaluator_.prediction_rows());
  const std::vector<results::Trial> trials = finalist_trials(reader);
  auto [finalists, partial] = trainer.train(reader, trials, progress);
  if (context.hooks.interrupt.raised()) return std::nullopt;

  profile.enter(Phase::kEnsemble);
  for (const Finalist& finalist : finalists) evaluation.trained += finalist.models.size();
  if (partial && beats_all(*partial, finalists)) {
    context.hooks.warn(
        "there was no time to train the best trial on every fold, so the final model is that trial "
        "as the search left it. Allow more time.");
    evaluation.trained += held_out_.size() - std::ranges::count(partial->models, nullptr);
    finalists = {*partial};
  }
  const size_t single = choose_single(finalists, evaluation);
  // However late it is, the ensemble has room for one finalist and the linear baseline.
  settings_.ensemble = std::min<int>(
      settings_.ensemble,
      static_cast<int>(std::max(trainer.affordable_models(overrun), 2 * held_out_.size())));
  if (pool_) {
    const size_t searched = progress.counts.complete;
    evaluation.trained += (searched - std::min(searched, trials.size())) * study_.scored_folds;
  }
  const size_t trained_finalists = finalists.size();
  finalists.push_back(std::move(linear));
  const std::vector<double> weights = weights_with_linear(finalists, single);
  if (study_.refits()) {
    const size_t refits = trainer.refit(std::span(finalists).first(trained_finalists), weights);
    evaluation.trained += refits;
    evaluation.lacks_refit = refits == 0 && weights.back() < 1;
    if (!evaluation.lacks_refit) finalists.back().refits = {baseline.model(held_out_.size())};
  }
  if (context.hooks.interrupt.raised()) return std::nullopt;
  profile.enter(Phase::kEnsemble);
  built_ = std::make_shared<engine::Ensemble>(assemble(finalists, weights, evaluation));
  auto stored = std::async(side_work_, [this] { return engine::serialise(*built_); });
  profile.enter(Phase::kTestScoring);
  if (study_.events.test.size() > 0) test(*built_, finalists[single], evaluation);
  TrialScorer scorer(study_, context.hooks.warn);
  for (results::ModelScores* scores :
       {&evaluation.ensemble, &evaluation.single, &evaluation.linear}) {
    scorer.flag_range(scores->test, "the test events");
  }
  profile.enter(Phase::kStore);
  return writer.store_final_evaluation(evaluation, stored.get());
}

// The best trial comes first.
std::vector<results::Trial> EnsembleBuilder::finalist_trials(
    const results::StudyReader& reader) const {
  std::vector<results::Trial> trials = reader.trials({.top = pool_ ? 1 : settings_.finalists});
  if (!pool_) return trials;
  for (const int64_t number : pool_->choose()) {
    if (number == trials.front().number || std::ssize(trials) == settings_.finalists) continue;
    trials.push_back(reader.trial(number));
  }
  return trials;
}

// The deadline is on this run's clock.
double EnsembleBuilder::deadline(const RunProgress& progress) const {
  if (!settings_.seconds) return study_.final_deadline();
  const double for_search = study_.budget.seconds
                                ? std::max(*study_.budget.seconds - progress.earlier_seconds, 0.0)
                                : progress.run_seconds;
  return for_search + (1 - kClosingFraction) * *settings_.seconds;
}

double EnsembleBuilder::oriented_score_of(std::span<const engine::Predictions> held_out) const {
  const double score = validation_score(study_, held_out_, held_out);
  return std::isnan(score) ? -HUGE_VAL
                           : engine::oriented_score(study_.objective().direction, score);
}

// A fold that some member lacks has no predictions.
std::vector<engine::Predictions> EnsembleBuilder::mean_held_out(
    std::span<const Finalist> finalists, std::span<const double> weights) const {
  std::vector<engine::Predictions> means(held_out_.size());
  for (size_t fold = 0; fold < means.size(); ++fold) {
    for (size_t i = 0; i < finalists.size(); ++i) {
      if (weights[i] == 0) continue;
      if (finalists[i].models[fold] == nullptr) {
        means[fold] = {};
        break;
      }
      means[fold].add(finalists[i].held_out[fold], weights[i]);
    }
  }
  return means;
}

// Returns whether `partial` beats the finalists' ensemble, on the folds that it has.
bool EnsembleBuilder::beats_all(const Finalist& partial,
                                std::span<const Finalist> finalists) const {
  if (finalists.empty()) return true;
  std::vector<engine::Predictions> means = mean_held_out(finalists, choose_weights(finalists, 0));
  for (size_t fold = 0; fold < means.size(); ++fold) {
    if (partial.models[fold] == nullptr) means[fold] = {};
  }
  return oriented_score_of(partial.held_out) > oriented_score_of(means);
}

// Returns the best seed of the trial whose mean over its seeds is best.
size_t EnsembleBuilder::choose_single(std::span<const Finalist> finalists,
                                      results::FinalEvaluation& evaluation) const {
  std::vector<double> own(finalists.size());
  in_parallel(finalists.size(),
              finalists.size() * held_out_.size() * held_out_[0].size() * kWorkPerEvent,
              [&](size_t i) { own[i] = oriented_score_of(finalists[i].held_out); });
  std::map<int64_t, std::vector<double>> by_trial;
  for (size_t i = 0; i < own.size(); ++i) by_trial[finalists[i].trial.number].push_back(own[i]);

  std::vector<std::pair<double, double>> ranks;
  ranks.reserve(finalists.size());
  for (size_t i = 0; i < finalists.size(); ++i) {
    const std::vector<double>& seeds = by_trial[finalists[i].trial.number];
    const double sum = std::accumulate(seeds.begin(), seeds.end(), 0.0);
    ranks.emplace_back(sum / static_cast<double>(seeds.size()), own[i]);
  }
  const size_t best = std::ranges::max_element(ranks) - ranks.begin();
  evaluation.single_trial = finalists[best].trial.number;
  std::vector<engine::Metrics> scores;
  for (const Finalist& finalist : finalists) {
    if (finalist.trial.number != evaluation.single_trial) continue;
    scores.push_back(validate(study_, held_out_, finalist.held_out).metrics);
  }
  evaluation.single.validation = engine::mean_metrics(scores);
  return best;
}

std::vector<double> EnsembleBuilder::choose_weights(std::span<const Finalist> finalists,
                                                    size_t single) const {
  const size_t max_members =
      settings_.ensemble /
      std::max(held_out_.size(), study_.refits() ? study_.events.refit_folds().size() : 0);
  if (max_members <= 1 || finalists.size() == 1) {
    std::vector<double> weights(finalists.size());
    weights[single] = 1;
    return weights;
  }
  const EnsembleSelector selector(target_, selection_events_.labels(), device_);
  std::vector<HeldOutValues> candidates(finalists.size());
  in_parallel(
      finalists.size(), finalists.size() * held_out_.size() * held_out_[0].size() * kWorkPerEvent,
      [&](size_t i) {
        const std::vector<engine::Predictions>& own = finalists[i].held_out;
        engine::Predictions out_of_fold;
        for (const engine::Predictions& fold :
             target_.independent_of.empty() ? own : validate(study_, held_out_, own).predictions) {
          out_of_fold.append(fold);
        }
        candidates[i] = selector.values_of(out_of_fold);
      });
  return selector.weights(std::vector<std::span<const float>>(candidates.begin(), candidates.end()),
                          max_members);
}

// The linear baseline is the last finalist. It stands alone if the objective says that it is better
// than the ensemble, which was chosen by its loss. A study of one finalist and one seed leaves it
// out.
std::vector<double> EnsembleBuilder::weights_with_linear(std::span<const Finalist> finalists,
                                                         size_t single) const {
  const bool may_mix = has_choice_ && finalists[single].is_complete();
  std::vector<double> weights =
      choose_weights(finalists.first(finalists.size() - (may_mix ? 0 : 1)), single);
  weights.resize(finalists.size());
  if (!has_choice_) return weights;
  const std::vector<engine::Predictions> means = mean_held_out(finalists, weights);
  std::vector<engine::Predictions> linear = finalists.back().held_out;
  for (size_t fold = 0; fold < means.size(); ++fold) {
    if (means[fold].rows() == 0) linear[fold] = {};
  }
  if (oriented_score_of(linear) > oriented_score_of(means)) {
    std::ranges::fill(weights, 0);
    weights.back() = 1;
  }
  return weights;
}

// A cap below the number of folds keeps the last ones. All folds still give the validation score.
engine::Ensemble EnsembleBuilder::assemble(std::span<const Finalist> finalists,
                                           std::span<const double> weights,
                                           results::FinalEvaluation& evaluation) const {
  const int folds = static_cast<int>(held_out_.size());
  std::vector<engine::Ensemble::Member> members;
  for (size_t i = 0; i < finalists.size(); ++i) {
    const Finalist& finalist = finalists[i];
    if (weights[i] == 0) continue;
    const int64_t trial = finalist.trial.number;
    evaluation.members.push_back(
        {trial == kLinear ? std::nullopt : std::optional(trial), finalist.seed, weights[i]});
    for (int fold = 0; fold < folds; ++fold) {
      if (finalist.models[fold] == nullptr || fold < folds - settings_.ensemble) continue;
      members.push_back(
          {finalist.models[fold], weights[i] * study_.events.folds.weight_of(fold), fold});
    }
    for (size_t k = 0; k < finalist.refits.size(); ++k) {
      members.push_back({finalist.refits[k],
                         weights[i] / static_cast<double>(finalist.refits.size()),
                         study_.events.refit_folds().at(k), true});
    }
  }
  const size_t refits = std::ranges::count_if(members, &engine::Ensemble::Member::is_refit);
  evaluation.kept = refits > 0 ? refits : members.size();
  const std::vector<engine::Predictions> means = mean_held_out(finalists, weights);
  Validation validation = validate(study_, held_out_, means);
  evaluation.ensemble.validation = std::move(validation.metrics);
  if (target_.task == engine::Task::kRegression) {
    validation.calibration.intervals = fit_intervals(study_, held_out_, means);
  }
  evaluator_.adapt_to_mean(engine::Ensemble(target_, members), validation.calibration);
  return {target_, std::move(members), std::move(validation.calibration)};
}

void EnsembleBuilder::test(const engine::Ensemble& ensemble, const Finalist& single,
                           results::FinalEvaluation& evaluation) const {
  const engine::Predictions& predictions = evaluator_.on_test(ensemble);
  std::future<void> of_ensemble = std::async(side_work_, [&] {
    score_test_events(study_, predictions, ensemble.calibration().decision, evaluation.ensemble);
  });
  std::future<void> of_single;
  if (ensemble.members().size() > 1 || ensemble.members().front().model != single.models.back() ||
      target_.cuts.enabled) {
    const engine::Ensemble alone(
        target_, {{(single.refits.empty() ? single.models : single.refits).back()}},
        study_.scores_on_host() ? validate(study_, held_out_, single.held_out).calibration
                                : engine::Calibration());
    of_single = std::async(side_work_, [&, own = evaluator_.predict(alone, study_.events.test),
                                        decision = alone.calibration().decision] {
      score_test_events(study_, own, decision, evaluation.single);
    });
  }
  evaluation.overtraining = evaluator_.check_against_test(ensemble);
  of_ensemble.get();
  if (of_single.valid()) {
    of_single.get();
  } else {
    evaluation.single.test = evaluation.ensemble.test;
    evaluation.single.interval = evaluation.ensemble.interval;
  }
}

}  // namespace lockstep::studies
