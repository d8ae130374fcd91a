#include "studies/run/runner.hpp"

#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "base/version.hpp"
#include "results/store/database/database.hpp"
#include "results/store/study_lock.hpp"
#include "studies/distributed/distributed_trainer.hpp"
#include "studies/distributed/thread_ranks.hpp"
#include "studies/final/ensemble_builder.hpp"
#include "studies/final/final_fit.hpp"
#include "studies/queries/study_summary.hpp"
#include "studies/run/checkpoints.hpp"
#include "studies/run/search_loop.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::studies {
namespace {

void check_stored(results::sqlite::Connection& db, const results::StudyRecord& record,
                  const std::string& device, const std::filesystem::path& database,
                  const Warn& warn) {
  if (!contains(results::study_names(db), record.name)) return;
  const results::StudySummary stored = results::StudyReader(db, record.name).progress();
  if (stored.counts.total() == 0) return;
  check_resumable(stored.study, record, database);
  if (record.edition() != engine::kLatestEdition) {
    warn(
        "this study keeps the rules of edition 1 for its split and its training, so copies of rows "
        "or identifiers may flatter its scores. A study with a new name gets today's.");
  }
  if (stored.device == device && stored.version == version()) return;
  warn(
      fmt::format("this study last ran with lockstep {} on {}, and goes on with {} on {}. Their "
                  "rounding may differ, so it need not match an uninterrupted run exactly.",
                  stored.version, stored.device, version(), device));
}

// Scores the best trial on the test events, unless an ensemble or a final fit has replaced it, and
// stores the final model's diagnostics. The best trial of a regression first gets its intervals.
// The final model is read if `model` is null.
void evaluate_result(const Study& study, ModelEvaluator& evaluator,
                     std::shared_ptr<const engine::Model> model, const results::StudyReader& reader,
                     results::StudyWriter& writer, const RunHooks& hooks) {
  results::StudySummary summary = reader.summary();
  const bool is_of_trial = !summary.final_evaluation && !summary.has_final_fit_model();
  if (!summary.best || (!is_of_trial && reader.model_diagnostics())) return;
  if (model == nullptr) model = reader.final_model();
  hooks.profile.enter(Phase::kTestScoring);
  if (const auto calibrated = is_of_trial ? evaluator.with_intervals(model) : nullptr) {
    model = calibrated;
    writer.replace_model(summary.best->number, engine::serialise(*model));
  }
  if (study.events.test.size() > 0 && is_of_trial) {
    summary.test = evaluator.score(*model, summary.best->metrics);
    TrialScorer(study, hooks.warn).flag_range(summary.test, "the test events");
    hooks.profile.enter(Phase::kStore);
    writer.store_test(summary.best->number, summary.test);
  }
  hooks.profile.enter(Phase::kPlots);
  const results::ModelDiagnostics diagnostics = evaluator.diagnose(*model, summary);
  hooks.profile.enter(Phase::kStore);
  writer.store_model_diagnostics(is_of_trial ? results::StoredResult::kBestTrial : summary.result,
                                 diagnostics);
}

[[noreturn]] void explain_failure(const results::StudyReader& reader) {
  const std::vector<results::Trial> failed = reader.trials({.state = results::TrialState::kFailed});
  if (failed.empty()) {
    throw std::runtime_error(
        "the time ran out before any trial had ended. Raise search.seconds and run the study "
        "again, or make its trials smaller.");
  }
  const results::Trial& first = failed.front();
  throw std::runtime_error(
      fmt::format("no trial is complete: {} failed. In trial {}, {}. Its configuration is {}. Mend "
                  "that, and start again with --set name=NEW_NAME.",
                  with_commas(failed.size()), first.number,
                  first.reason.value_or("nothing was recorded"), dump(first.config.json())));
}

std::string stored_reason(const Study& study, search::StopReason reason) {
  const bool is_merged =
      study.method == &search::merged_method() && reason == search::StopReason::kExhausted;
  return std::string(is_merged ? study.method->name : to_text(reason));
}

results::StudySummary run_to_the_end(Study study, kernels::Device& device,
                                     const std::filesystem::path& database, const RunHooks& hooks) {
  Profile& profile = hooks.profile;
  profile.enter(Phase::kPreprocessing);
  const Stopwatch clock = hooks.clock.value_or(Stopwatch());
  auto recording = std::async(side_work(), [&] { return record_of(study); });
  ModelEvaluator evaluator(study, device);
  std::optional<EnsembleBuilder> builder;
  if (study.final) builder.emplace(study, *study.final, evaluator, device);
  const results::StudyRecord record = recording.get();
  std::unique_ptr<engine::Trainer> trainer =
      hooks.workers == nullptr ? make_trainer(study, device, study.trainer_options(hooks.warn))
                               : distributed::make_distributed_trainer(*hooks.workers, study,
                                                                       record, device, hooks.warn);

  profile.enter(Phase::kStore);
  results::sqlite::Connection db = results::open_for_writing(database);
  const results::StudyLock lock(database, study.name);
  check_stored(db, record, trainer->description(), database, hooks.warn);
  RunContext context{study, device, *trainer, hooks, clock};
  if (builder) context.pool = builder->pool();
  if (hooks.workers != nullptr && !hooks.workers->splits_events()) {
    context.devices = hooks.workers->ranks();
  }
  results::StudyWriter writer(db, record, trainer->description(),
                              std::exchange(study.row_folds, {}));
  const results::StudyReader reader(db, study.name);
  std::optional<Checkpoints> checkpoints;
  if (study.spec().can.checkpoints) {
    context.checkpoints =
        &checkpoints.emplace(results::CheckpointStore(database, reader.id()), study, record);
  }

  if (builder) builder->begin_search();
  auto search = std::make_unique<SearchLoop>(context, reader, writer);
  search::StopReason stop_reason = search->run();
  const RunProgress progress = search->progress();
  std::optional<int64_t> result;
  if (progress.best && stop_reason != search::StopReason::kInterrupted &&
      (builder || study.has_final_fit())) {
    result = builder ? builder->build(context, progress, reader, writer)
                     : run_final_fit(context, progress, evaluator, reader, writer);
    if (!result) {
      stop_reason = hooks.interrupt.raised() ? search::StopReason::kInterrupted
                                             : search::StopReason::kSeconds;
    }
  }
  if (checkpoints && stop_reason != search::StopReason::kInterrupted &&
      stop_reason != search::StopReason::kSeconds) {
    checkpoints->clear();
  }
  profile.enter(Phase::kFinishing);
  search.reset();
  trainer.reset();  // The test events may need its memory.

  profile.enter(Phase::kStore);
  evaluate_result(study, evaluator, builder ? builder->built() : nullptr,
                  reader.with_result(result.value_or(results::StoredResult::kBestTrial)), writer,
                  hooks);
  writer.end(stored_reason(study, stop_reason), progress.run_seconds,
             context.clock.seconds() - progress.run_seconds);
  if (!progress.best && stop_reason != search::StopReason::kInterrupted) explain_failure(reader);
  // A run with a final fit reports that fit. Any other reports the result that `predict` would use.
  return full_summary(result && !builder ? reader.with_result(*result) : reader);
}

}  // namespace

std::unique_ptr<engine::Trainer> make_trainer(Study& study, kernels::Device& device,
                                              const engine::TrainerOptions& options) {
  engine::Events& events = study.events;
  if (options.reports_predictions) study.validation_labels = events.validation_labels();
  if (!events.target.independent_of.empty() && (events.folds.count > 0 || study.refits())) {
    constexpr size_t kMaxBackground = 50000;
    study.background =
        events.background_subsample(affordable_events(events.target, kMaxBackground));
  }
  try {
    return study.family->make_trainer({.target = events.target,
                                       .train = std::move(events.train),
                                       .validation = std::move(events.validation),
                                       .folds = events.folds},
                                      device, options);
  } catch (const kernels::MemoryCapError& error) {
    refuse(
        "the events need at least {} on {}, and --device-memory allows {}. Raise it, with room for "
        "the trials too.",
        byte_size_text(error.needed), device.name(), byte_size_text(device.memory_cap()));
  }
}

results::StudySummary run_study(Study study, kernels::Device& device,
                                const std::filesystem::path& database, const RunHooks& hooks) {
  try {
    RunHooks own = hooks;
    std::optional<distributed::ThreadRanks> others;
    if (!study.other_devices.empty()) own.workers = &others.emplace(study).pool();
    return run_to_the_end(std::move(study), device, database, own);
  } catch (const kernels::MemoryCapError& error) {
    throw std::runtime_error(fmt::format(
        "the study needs at least {} on {}, and --device-memory allows {}. Raise it, and run again "
        "to go on from the stored trials.",
        byte_size_text(error.needed), device.name(), byte_size_text(device.memory_cap())));
  }
}

}  // namespace lockstep::studies
