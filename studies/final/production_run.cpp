#include "studies/final/production_run.hpp"

#include <nlohmann/json.hpp>

#include "studies/record.hpp"
#include "studies/run/judge.hpp"
#include "studies/run/wave.hpp"

namespace lockstep {

bool run_production(const RunContext& context, RunProgress progress, const StudyReader& reader,
                    StudyWriter& writer) {
  const Study& study = context.study;
  const Trial winner = reader.best();
  Json settings = production_json(study);
  const bool weighs_rivals = !study.family->samples();
  if (weighs_rivals) settings["trials"] = progress.counts.complete;
  Production production{.trial = winner.number, .settings = dump(settings)};
  if (const std::optional<Production> stored = reader.production();
      stored && stored->settings == production.settings) {
    return true;
  }
  progress.in_production = true;
  context.hooks.report(progress);
  Candidate candidate{.config = winner.config, .winner = reader.model(winner.number)};
  if (weighs_rivals) {
    for (Trial& trial : reader.trials({.state = TrialState::kComplete})) {
      candidate.rivals.push_back(std::move(trial.metrics));
    }
  }
  Wave wave(context, {&candidate, 1}, 1, context.hooks.interrupt);
  Evaluation evaluation = wave.take_evaluation(0);
  if (evaluation.state == Evaluation::State::kUnfinished) return false;
  production.seconds = evaluation.seconds;
  production.failure = evaluation.reason;
  production.metrics = std::move(evaluation.metrics);

  std::optional<sqlite::Blob> stored_model;
  if (production.failure.empty()) {
    const std::shared_ptr<const Model> model = wave.model(0);
    context.hooks.profile.enter(Phase::kTestScoring);
    if (study.events.test.size() > 0) production.test = model->score(study.events.test);
    Judge(study, context.hooks.warn).flag_range(production.test, "the test events");
    stored_model = serialise(*model);
  }
  context.hooks.profile.enter(Phase::kStore);
  writer.store_production(production, stored_model);
  return true;
}

}  // namespace lockstep
