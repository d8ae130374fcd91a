#include "studies/evaluator.hpp"

#include "base/system/parallel.hpp"
#include "studies/config/space_section.hpp"
#include "studies/config/study_file.hpp"
#include "studies/dataset/targets.hpp"
#include "studies/run/runner.hpp"
#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"

namespace lockstep::studies {
namespace {

// They become the first spectator, which goes through the split with the events.
void add_row_numbers(RawDataset& raw) {
  Column rows;
  for (size_t row = 0; rows.size() < raw.all.size(); ++row) {
    if (!std::ranges::binary_search(raw.left_out, row)) {
      rows.numbers.push_back(static_cast<double>(row));
    }
  }
  raw.all.spectators.columns.insert(raw.all.spectators.columns.begin(), std::move(rows));
}

}  // namespace

Evaluator::Evaluator(const Node& root, const engine::DeviceChoice& choice,
                     std::optional<OwnMetric> metric, bool reports_predictions, const Warn& warn)
    : reports_predictions_(reports_predictions),
      space_(root.section("space")),
      device_(engine::open_device(choice, warn)),
      warn_(std::make_shared<Warn>(warn)) {
  limit_host_threads(choice.threads);
  // Only search.folds applies here, so the other keys of `search` are dropped.
  Node unsearched = root;
  if (Node* search = find_named(unsearched.children, "search")) {
    std::erase_if(search->children, [](const Node& key) { return key.name != "folds"; });
  }
  RawDataset raw = read_study_dataset(unsearched, warn);
  if (reports_predictions) add_row_numbers(raw);
  study_ = split_study(unsearched, "evaluation", std::move(raw), warn);
  read_plan(unsearched, study_, warn);
  if (metric) use_own_metric(std::move(*metric), study_);
  if (reports_predictions && !study_.spec().can.ensembles) {
    refuse("model: {} returns no validation predictions.", study_.spec().name);
  }
  engine::TrainerOptions options =
      study_.trainer_options([to = warn_](const std::string& text) { (*to)(text); });
  options.varying = names_of(study_.spec().of(study_.events.target.task).parameters);
  options.reports_predictions |= reports_predictions;
  trainer_ = make_trainer(study_, *device_, options);
}

search::Config Evaluator::complete(const Node& given, const Warn& warn) const {
  const std::vector<search::Parameter> parameters = parameters_of(study_);
  if (!given.is_map()) given.expected("a map from hyperparameters to values");
  given.allow_only(names_of(parameters));
  Node merged = given;
  for (const Node& fixed : space_.children) {
    if (given.find(fixed.name) == nullptr) merged.children.push_back(fixed);
  }
  const search::Space space = read_space(merged, parameters, warn);
  for (const auto& [parameter, domain] : space.dimensions()) {
    if (domain->size() <= 1 || merged.find(parameter.name) == nullptr ||
        !space.can_be_active(parameter)) {
      continue;
    }
    given.fail("{} needs one value here, and has a choice of them.", parameter.name);
  }
  return space.first();
}

Table Evaluator::predictions_of(int64_t trial, int fold, const engine::Predictions& predictions,
                                const engine::Decision& decision) const {
  const engine::Target& target = study_.events.target;
  const engine::Sample& labels = study_.validation_labels[fold];
  Table table = predictions.table(target, decision);
  table.columns[0].text_kind =
      kind_of_labels(study_.data.edition, study_.file.target_columns, study_.file.types);
  for (const auto& [name, value] : {std::pair("trial", trial), std::pair("fold", int64_t{fold})}) {
    table.columns.push_back(
        {.name = name, .numbers = std::vector(labels.size(), static_cast<double>(value))});
  }
  table.columns.push_back({.name = "row", .numbers = labels.spectators.columns.front().numbers});
  return table;
}

Evaluator::Result Evaluator::evaluate(std::span<const Node> configs,
                                      const kernels::StopSignal& stop, const Warn& warn) {
  *warn_ = warn;
  const std::vector<int> folds = scored_folds_of(study_);
  std::vector<engine::Candidate> candidates;
  for (const Node& given : configs) {
    const search::Config config =
        complete(given, [](const std::string& /*that a value has no effect*/) {});
    for (const int fold : folds) candidates.push_back({.config = config, .fold = fold});
  }
  Profile profile;
  const RunHooks hooks{.interrupt = stop, .warn = warn, .profile = profile};
  const RunContext context{study_, *device_, *trainer_, hooks};
  TrialScorer scorer(study_, warn);
  Result result;
  auto& [trials, predictions] = result;
  while (trials.size() < configs.size()) {
    const std::span waiting = std::span(candidates).subspan(trials.size() * folds.size());
    Wave wave(context, waiting, folds.size(), stop);
    if (stop.raised()) break;
    for (size_t i = 0; i < wave.trials(); ++i) {
      const results::Trial trial{.number = std::ssize(trials),
                                 .config = waiting[i * folds.size()].config};
      trials.push_back(scorer.finish(trial, wave.take_evaluation(i)).trial);
      for (size_t k = 0; k < folds.size() && reports_predictions_ && trials.back().score; ++k) {
        const Table own =
            predictions_of(trial.number, folds[k], wave.predictions(i * folds.size() + k),
                           wave.calibration(i).decision);
        if (predictions.columns.empty()) predictions = own.select({});
        predictions.append(own);
      }
    }
  }
  return result;
}

}  // namespace lockstep::studies
