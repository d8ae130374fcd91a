#include "studies/final/final_fit.hpp"

#include "studies/distributed/worker_pool.hpp"
#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::studies {

std::optional<int64_t> run_final_fit(const RunContext& context, RunProgress progress,
                                     ModelEvaluator& evaluator, const results::StudyReader& reader,
                                     results::StudyWriter& writer) {
  const Study& study = context.study;
  const results::Trial best = reader.best();
  Json settings = final_fit_json(study);
  const engine::FinalFitSpec& spec = study.spec().final_fit;
  if (spec.reads_all_trials) settings["trials"] = progress.counts.complete;
  if (spec.revision > 1) settings["revision"] = spec.revision;
  results::FinalFit fit{.trial = best.number, .settings = dump(settings)};
  for (const results::StoredResult& result : reader.results()) {
    const std::optional<results::FinalFit>& stored = result.final_fit;
    if (stored && stored->trial == best.number && stored->settings == fit.settings) {
      return result.number;
    }
  }
  progress.in_final_fit = true;
  context.hooks.report(progress);
  const double searched = progress.earlier_seconds + progress.run_seconds;
  engine::FinalFitInput input{
      .best_model = reader.model(best.number),
      .seconds_late =
          std::clamp(searched - study.budget.seconds.value_or(HUGE_VAL), 0.0, progress.run_seconds),
      .workers = context.hooks.workers};
  if (spec.reads_all_trials) {
    for (results::Trial& trial : reader.trials({.state = results::TrialState::kComplete})) {
      input.trials.push_back(std::move(trial.metrics));
    }
  }
  const engine::Candidate candidate{best.config};
  const auto pack = [&](std::span<const engine::Candidate> one) {
    return context.trainer.final_fitter()->pack_final_fit(one.front(), input);
  };
  context.hooks.profile.enter(Phase::kPacking);
  const engine::StopWhen stop([&, deadline = study.final_deadline()] {
    return context.hooks.interrupt.raised() || context.clock.seconds() >= deadline;
  });
  const auto population = train_population(context, pack, {&candidate, 1}, stop, true);
  context.hooks.profile.enter(Phase::kFetching);
  engine::Evaluation evaluation = std::move(population->evaluate().front());
  if (evaluation.state == engine::Evaluation::State::kUnfinished) {
    if (!context.hooks.interrupt.raised()) {
      context.hooks.warn(
          "the time ran out during the final fit. Run the same command to go on with it.");
    }
    return std::nullopt;
  }
  fit.seconds = evaluation.seconds;
  fit.failure = evaluation.reason;
  fit.metrics = std::move(evaluation.metrics);

  results::sqlite::Blob stored_model;
  if (fit.failure.empty()) {
    const std::shared_ptr<const engine::Model> model = population->model(0);
    context.hooks.profile.enter(Phase::kTestScoring);
    if (study.events.test.size() > 0) fit.test = evaluator.score(*model, fit.metrics);
    TrialScorer(study, context.hooks.warn).flag_range(fit.test, "the test events");
    stored_model = engine::serialise(*model);
  }
  context.hooks.profile.enter(Phase::kStore);
  return writer.store_final_fit(fit, stored_model);
}

}  // namespace lockstep::studies
