#include "studies/final/final_fit.hpp"

#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"
#include "studies/stored/record.hpp"

namespace lockstep {

std::optional<int64_t> run_final_fit(const RunContext& context, RunProgress progress,
                                     ModelEvaluator& evaluator, const StudyReader& reader,
                                     StudyWriter& writer) {
  const Study& study = context.study;
  const Trial best = reader.best();
  Json settings = final_fit_json(study);
  const FinalFitSpec& spec = study.spec().final_fit;
  if (spec.reads_all_trials) settings["trials"] = progress.counts.complete;
  if (spec.revision > 1) settings["revision"] = spec.revision;
  FinalFit fit{.trial = best.number, .settings = dump(settings)};
  for (const StoredResult& result : reader.results()) {
    const std::optional<FinalFit>& stored = result.final_fit;
    if (stored && stored->trial == best.number && stored->settings == fit.settings) {
      return result.number;
    }
  }
  progress.in_final_fit = true;
  context.hooks.report(progress);
  FinalFitInput input{reader.model(best.number)};
  if (spec.reads_all_trials) {
    for (Trial& trial : reader.trials({.state = TrialState::kComplete})) {
      input.trials.push_back(std::move(trial.metrics));
    }
  }
  const Candidate candidate{best.config};
  const auto pack = [&](std::span<const Candidate> one) {
    return context.trainer.final_fitter()->pack_final_fit(one.front(), input);
  };
  context.hooks.profile.enter(Phase::kPacking);
  const StopWhen stop([&, deadline = study.final_deadline()] {
    return context.hooks.interrupt.raised() || context.clock.seconds() >= deadline;
  });
  const auto population = train_population(context, pack, {&candidate, 1}, stop, true);
  context.hooks.profile.enter(Phase::kFetching);
  Evaluation evaluation = std::move(population->evaluate().front());
  if (evaluation.state == Evaluation::State::kUnfinished) {
    if (!context.hooks.interrupt.raised()) {
      context.hooks.warn(
          "the time ran out during the final sample. Run the same command to go on with it.");
    }
    return std::nullopt;
  }
  fit.seconds = evaluation.seconds;
  fit.failure = evaluation.reason;
  fit.metrics = std::move(evaluation.metrics);

  sqlite::Blob stored_model;
  if (fit.failure.empty()) {
    const std::shared_ptr<const Model> model = population->model(0);
    context.hooks.profile.enter(Phase::kTestScoring);
    if (study.events.test.size() > 0) fit.test = evaluator.score(*model, fit.metrics);
    TrialScorer(study, context.hooks.warn).flag_range(fit.test, "the test events");
    stored_model = serialise(*model);
  }
  context.hooks.profile.enter(Phase::kStore);
  return writer.store_final_fit(fit, stored_model);
}

}  // namespace lockstep
