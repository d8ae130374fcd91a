#include "studies/final/spread.hpp"

#include "base/system/parallel.hpp"
#include "engine/evaluation/scorer.hpp"
#include "engine/models/ensemble.hpp"
#include "lockstep/engine/devices.hpp"

namespace lockstep::studies {
namespace {

constexpr int kSpreadFolds = 4;  // One validation sample is divided into so many.
constexpr size_t kMinSpreadEvents = 200;
constexpr int kSpreadWidth = 32;
constexpr int kSpreadCategoryWidth = 4;
constexpr double kMaxRelativeSize = 10;  // No single error is to decide what the networks learn.
// Each second of the study's budget allows so much work, up to kLongestBudget.
constexpr double kMultiplyAddsPerSecond = 1e8;
constexpr double kEncodedCellsPerSecond = 2e5;
constexpr double kLongestBudget = 30;

double budget_of(const Study& study) {
  const double after = study.final ? study.final->seconds.value_or(0) : 0;
  return std::min(study.budget.seconds.value_or(HUGE_VAL) + after, kLongestBudget);
}

search::Config spread_config(const engine::Family& family, const engine::Sample& train, int folds,
                             double seconds) {
  constexpr int64_t kMaxEpochs = 40;
  double inputs = 0;
  for (const Column& column : train.features.columns) {
    inputs += column.is_text ? kSpreadCategoryWidth : 1;
  }
  const double per_epoch =
      (inputs + kSpreadWidth) * kSpreadWidth * static_cast<double>(train.size()) * (folds - 1);
  search::Config config;
  config.set("hidden", search::Layers(2, kSpreadWidth));
  config.set("activation", "silu");
  config.set("loss", "tweedie");
  config.set("scaling", "robust");
  config.set("min_category_count", int64_t{10});
  config.set("category_embedding", int64_t{kSpreadCategoryWidth});
  config.set("input_gains", "on");
  config.set("learning_rate", 0.01);
  config.set("weight_decay", 0.1);
  config.set("batch_size", int64_t{train.size() < 4000 ? 32 : 128});
  config.set("epochs",
             std::clamp<int64_t>(std::llround(seconds * kMultiplyAddsPerSecond / per_epoch), 1,
                                 kMaxEpochs));
  return search::defaults_of(family.spec().of(engine::Task::kRegression).parameters, config);
}

// Returns a network for each of the folds that `events` has, or null if one of them fails.
std::shared_ptr<const engine::Ensemble> train_spread(const Study& study, engine::Events events,
                                                     const std::vector<int>& folds) {
  const double seconds = budget_of(study);
  const auto cells = static_cast<double>(events.train.features.columns.size() * folds.size());
  events = events.thinned(
      std::max(static_cast<size_t>(seconds * kEncodedCellsPerSecond / cells), kMinSpreadEvents));
  const auto family = engine::create_family("mlp");
  const search::Config config =
      spread_config(*family, events.train, static_cast<int>(folds.size()), seconds);
  std::vector<engine::Candidate> candidates;
  for (const int fold : folds) {
    if (events.folds.validation_rows(fold).empty()) return nullptr;
    candidates.push_back({.config = config, .fold = fold});
  }
  const engine::Target target = events.target;
  const auto cpu = engine::open_device({"cpu", static_cast<int>(host_threads())}, {});
  const auto trainer =
      family->make_trainer(std::move(events), *cpu,
                           {.seed = study.search.seed,
                            .objective = "tweedie_deviance",
                            .settings = search::defaults_of(family->spec().settings),
                            .first = config});
  const auto population = trainer->pack(candidates);
  population->advance(engine::Population::kToTheEnd, kernels::NeverStop());
  std::vector<engine::Ensemble::Member> members;
  for (const engine::Evaluation& evaluation : population->evaluate()) {
    if (evaluation.state != engine::Evaluation::State::kComplete) return nullptr;
    members.push_back({population->model(members.size()), 1, folds[members.size()]});
  }
  return std::make_shared<engine::Ensemble>(target, std::move(members));
}

// The best epochs were picked on these events, so a small gain may be luck.
bool beats_constant(const engine::Events& events, const engine::Predictions& spreads) {
  constexpr double kGainByLuck = 10;  // This is in mean deviances of one event.
  const engine::Predictions ones{spreads.width, std::vector<double>(spreads.values.size(), 1)};
  const auto deviance = [&](const engine::Predictions& predictions) {
    return engine::Scorer(events.target, events.train, predictions).score("tweedie_deviance");
  };
  return deviance(spreads) <
         (1 - kGainByLuck / static_cast<double>(spreads.rows())) * deviance(ones);
}

}  // namespace

std::optional<engine::Intervals> fit_intervals(const Study& study,
                                               std::span<const engine::Sample> held_out,
                                               std::span<const engine::Predictions> predictions) {
  engine::Sample all;
  engine::Predictions pooled;
  engine::Folds split{.count =
                          held_out.size() == 1 ? kSpreadFolds : static_cast<int>(held_out.size())};
  std::vector<int> folds;
  for (int fold = 0; fold < std::ssize(held_out); ++fold) {
    if (predictions[fold].rows() == 0) continue;
    all.append(held_out[fold]);
    pooled.append(predictions[fold]);
    split.of_event.resize(all.size(), fold);
    folds.push_back(fold);
  }
  if (all.size() == 0 ||
      !std::ranges::all_of(pooled.values, [](double x) { return std::isfinite(x); })) {
    return std::nullopt;
  }
  for (size_t e = 0; e < all.size() && held_out.size() == 1; ++e) {
    split.of_event[e] = static_cast<int>(e % kSpreadFolds);
    if (e > 0 && e < kSpreadFolds) folds.push_back(split.of_event[e]);
  }
  const engine::IntervalFitter fitter(all, pooled);
  if (!study.final || all.size() < kMinSpreadEvents || folds.size() < 2) return fitter.fit({});

  engine::Events sizes{.target = {.task = engine::Task::kRegression,
                                  .columns = study.events.target.columns,
                                  .regression = {.is_positive = true}},
                       .train = {std::move(all.features), fitter.relative_sizes(), all.weights},
                       .folds = std::move(split)};
  for (double& size : sizes.train.targets) size = std::min(size, kMaxRelativeSize);
  for (double& weight : sizes.train.weights) weight = std::abs(weight);
  std::shared_ptr<const engine::Ensemble> spread = train_spread(study, sizes, folds);
  if (spread == nullptr) return fitter.fit({});
  const engine::Predictions spreads =
      spread->mean_predictions(sizes.train.features, sizes.folds.of_event);
  if (!beats_constant(sizes, spreads)) return fitter.fit({});
  engine::Intervals intervals = fitter.fit(spreads);
  intervals.spread = std::move(spread);
  return intervals;
}

}  // namespace lockstep::studies
