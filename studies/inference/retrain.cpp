#include "studies/inference/retrain.hpp"

#include "studies/queries/study_summary.hpp"
#include "studies/run/bracket_runner.hpp"
#include "studies/run/runner.hpp"
#include "studies/stored/stored_study.hpp"

namespace lockstep::studies {
namespace {

// A Lineage holds the rounds that a trial's state went through, and its configuration in each.
struct Lineage {
  search::Bracket bracket;
  std::vector<search::Config> configs;
};

// A bracket's stages do not depend on its size. A child's number tells in which round it was made.
Lineage lineage_of(const results::StudyReader& reader, const Study& study,
                   const results::Trial& trial) {
  std::vector<results::Trial> chain{trial};
  int64_t first = INT64_MAX;
  int64_t initial = INT64_MAX;
  if (study.search.pruning == search::Pruning::kPbt) {
    initial = 0;
    reader.for_each_trial([&](const results::StoredTrial& one) {
      if (one.fields.generation != trial.generation) return;
      first = std::min(first, one.fields.number);
      if (one.fields.parent.value_or(-1) < first) ++initial;
    });
    const std::vector<results::Trial> ancestors = reader.ancestors(trial);
    chain.insert(chain.begin(), ancestors.begin(), ancestors.end());
    std::erase_if(chain,
                  [&](const results::Trial& one) { return one.generation != trial.generation; });
  }
  Lineage found{search::plan_bracket(study.search, trial.generation, INT64_MAX, initial)};
  const double fraction = engine::value_of(trial.metrics, results::kTrainingFraction);
  int64_t next_number = chain.size() == 1 ? INT64_MAX : first + initial;
  for (const search::Round& round : found.bracket.rounds) {
    if (round.fidelity.training_fraction() > fraction) break;
    const auto after = std::ranges::partition_point(
        chain, [&](const results::Trial& one) { return one.number < next_number; });
    found.configs.push_back((after - 1)->config);
    if (chain.size() > 1) next_number += round.children;
  }
  return found;
}

std::unique_ptr<engine::Model> retrain(const results::StudyReader& reader,
                                       const results::Trial& trial, const ModelChoice& choice,
                                       const Warn& warn) {
  if (!trial.score) {
    refuse(
        "trial {} has no model: {}.", trial.number,
        trial.reason ? "it failed, as " + escape_controls(*trial.reason) : "it is still running");
  }
  const Warn ignore = [](const std::string& /*warning*/) {};
  reader.end_snapshot();
  Study study = reload_study(reader.study(), choice.moved_data, ignore, choice.encoding);
  if (const engine::Measurement* seed = find_named(trial.metrics, results::kOwnSeed)) {
    study.search.seed = static_cast<uint64_t>(seed->value);
  }
  const std::string earlier_device = reader.device_of(trial.number);
  // If the GPU that trained it is absent, the CPU trains it. A warning names both if scores differ.
  const std::unique_ptr<kernels::Device> device = engine::open_device(
      earlier_device.starts_with("cpu") ? engine::match_stored_device(choice.device, earlier_device)
                                        : choice.device,
      warn);
  const std::unique_ptr<engine::Trainer> trainer =
      make_trainer(study, *device, study.trainer_options(ignore));
  const kernels::NeverStop never;
  Profile profile;
  const RunHooks hooks{
      .interrupt = choice.stop == nullptr ? never : *choice.stop, .warn = warn, .profile = profile};
  const RunContext context{study, *device, *trainer, hooks};

  const auto [bracket, configs] = lineage_of(reader, study, trial);
  const std::vector<int> folds = scored_folds_of(study);
  std::vector<engine::Snapshot> states;
  for (size_t round = 0;; ++round) {
    const std::vector<engine::Candidate> candidates =
        round_candidates(bracket, round, configs.at(round), folds, states);
    Wave wave(context, candidates, folds.size(), hooks.interrupt);
    if (hooks.interrupt.raised()) throw std::runtime_error("the training was interrupted.");
    const engine::Evaluation evaluation = wave.take_evaluation(0);
    if (evaluation.state == engine::Evaluation::State::kFailed) {
      throw std::runtime_error(
          fmt::format("trial {} was trained again on {}, and failed there: {}.", trial.number,
                      trainer->description(), evaluation.reason));
    }
    if (round + 1 < configs.size()) {
      states.clear();
      while (states.size() < folds.size()) states.push_back(wave.save(states.size()));
      continue;
    }
    const std::string& objective = study.objective().name;
    const double stored = engine::value_of(trial.metrics, objective);
    if (const double score = engine::value_of(evaluation.metrics, objective); score != stored) {
      warn(fmt::format(
          "trial {} was trained again on {}, and its {} is {} where it was {} on {}. "
          "Only the same kind of device and version of lockstep repeat it exactly.",
          trial.number, trainer->description(), objective, score, stored, earlier_device));
    }
    return engine::deserialise(engine::serialise(*wave.trial_model(0)));
  }
}

}  // namespace

std::unique_ptr<engine::Model> chosen_model(const results::StudyReader& reader,
                                            const ModelChoice& choice, const Warn& warn) {
  if (const std::optional<int64_t> number = choice.trial) {
    if (!reader.has_model(*number)) return retrain(reader, reader.trial(*number), choice, warn);
    std::unique_ptr<engine::Model> model = reader.model(*number);
    reader.end_snapshot();
    return model;
  }
  std::unique_ptr<engine::Model> model = reader.final_model();
  const Json definition = Json::parse(reader.study().definition);
  const results::StudySummary summary = reader.summary();
  reader.end_snapshot();
  const bool was_cut_short =
      !summary.stop_reason || summary.stop_reason == to_text(search::StopReason::kInterrupted);
  const auto family = family_in(reader.study());
  const bool has_final_fit =
      family && family->spec().final_fit.when != engine::FinalFitSpec::When::kNever;
  if ((definition.contains("final") && !summary.final_evaluation) ||
      (has_final_fit && !summary.final_fit && was_cut_short)) {
    warn("the study has no final model yet, so this is its best trial's. Run it to its end.");
  }
  return model;
}

}  // namespace lockstep::studies
