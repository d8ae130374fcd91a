// This file chooses the space that `lockstep tune` searches, from the events and the time budget.
#include <array>
#include <nlohmann/json.hpp>

#include "engine/data/encoding.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/families/mlp/parameters.hpp"

namespace lockstep::engine::mlp {
namespace {

struct TrainingSize {
  int width, epochs;
};

// Longer training gains more than width, until both are ample.
constexpr std::array<TrainingSize, 13> kSizes{{{32, 2},
                                               {32, 4},
                                               {32, 8},
                                               {32, 16},
                                               {48, 20},
                                               {64, 24},
                                               {64, 36},
                                               {64, 54},
                                               {64, 80},
                                               {96, 96},
                                               {128, 128},
                                               {128, 192},
                                               {256, 192}}};

constexpr size_t kFewEvents = 4000;  // With fewer, a shallow network or a linear model may be best.
constexpr size_t kEventsPerUnitOfWidth = 16;
constexpr size_t kEventsPerBin = 32;
constexpr size_t kEventsPerDecorrelatedColumn = 10;
constexpr size_t kMaxDecorrelated = 256;
constexpr size_t kMaxInputs = 1024;  // Embeddings may lead to so many.
// With up to so many cells of inputs, trying another encoding is cheap.
constexpr double kMaxCells = 1 << 24;
constexpr double kCellsPerSecond = 1 << 25;  // The time budget limits the cells too.

struct DataShape {
  size_t events = 0;
  size_t numbers = 0;     // So many columns are numeric.
  size_t continuous = 0;  // So many of those have more than two values, and get embeddings.
  size_t inputs = 0;      // This count leaves out embeddings.
  int outputs = 0;

  size_t inputs_with(int bins) const { return inputs + continuous * bins; }
};

bool has_three_values(const Column& column) {
  const Extent extent = extent_of(column.numbers);
  return std::ranges::any_of(
      column.numbers, [&](double value) { return value > extent.low && value < extent.high; });
}

DataShape shape_of(const Events& events) {
  const size_t folds = events.folds.count;
  const Table& features = events.train.features;
  DataShape shape{.events = folds == 0 ? features.rows() : features.rows() * (folds - 1) / folds,
                  .inputs = static_cast<size_t>(
                      Preprocessing::fit(features, {.min_category_count = kRareCategory}).inputs()),
                  .outputs = Encoding{events.target}.outputs()};
  for (const Column& column : features.columns) {
    if (!column.is_text) ++shape.numbers;
    if (has_three_values(column)) ++shape.continuous;
  }
  return shape;
}

std::vector<int> bins_for(const DataShape& shape, size_t max_cells) {
  std::vector<int> choices{0};
  for (const int bins : {4, 16, 48}) {
    const size_t inputs = shape.inputs_with(bins);
    if (shape.continuous > 0 && bins * kEventsPerBin <= shape.events && inputs <= kMaxInputs &&
        inputs * shape.events <= max_cells) {
      choices.push_back(bins);
    }
  }
  return choices;
}

Names scalings_for(const DataShape& shape, size_t max_cells) {
  if (shape.numbers == 0 || shape.inputs * shape.events > max_cells) return {"robust"};
  Names choices{"robust", "quantile", "standard"};
  if (shape.numbers > 1 &&
      shape.numbers <= std::min(kMaxDecorrelated, shape.events / kEventsPerDecorrelatedColumn)) {
    choices.emplace_back("decorrelate");
  }
  return choices;
}

int batch_size_for(size_t events) {
  int size = 16;
  for (const size_t from : {250, 1000, 4000, 64000, 1000000}) {
    if (events >= from) size *= 2;
  }
  return size;
}

struct ChosenSize {
  TrainingSize size;
  bool is_ample;  // If set, a shorter training may be better, and there is time to find out.
};

// Returns the largest size that the budget pays for.
ChosenSize size_for(const DataShape& shape, int bins, const search::Config& settings,
                    const TimeBudget& budget) {
  constexpr int kAmpleEpochs = 96;
  constexpr double kAmpleSlack = 4;
  constexpr size_t kAlwaysAllowed = 64;
  search::Config config = search::defaults_of(declare_parameters(Task::kRegression));
  config.set("batch_size", int64_t{batch_size_for(shape.events)});
  const Workload workload{shape.events, static_cast<int>(shape.inputs_with(bins)), shape.outputs};
  ChosenSize chosen{kSizes.front()};
  for (const TrainingSize size : kSizes) {
    if (std::cmp_greater(size.width,
                         std::max(kAlwaysAllowed, shape.events / kEventsPerUnitOfWidth))) {
      break;
    }
    config.set("hidden", search::Layers(3, size.width));
    config.set("epochs", int64_t{size.epochs});
    const CostEstimate cost = estimate_cost(config, workload, settings);
    const double seconds = budget.on_gpu ? cost.gpu_seconds : cost.cpu_seconds;
    if (seconds > budget.seconds) continue;
    chosen = {size, size.epochs >= kAmpleEpochs || kAmpleSlack * seconds <= budget.seconds};
  }
  return chosen;
}

void narrow_for_tmva(Json& space, Edition edition) {
  const bool may_decorrelate = contains(space.at("scaling").get<Names>(), "decorrelate");
  space["scaling"] = may_decorrelate ? Names{"standard", "decorrelate"} : Names{"standard"};
  // TMVA can clip its inputs only with more layers of relu.
  space["activation"] = edition == Edition::kFirst ? Names{"relu", "tanh"} : Names{"relu"};
  space["embedding_bins"] = 0;
}

Json log_range(double low, double high) { return {{"min", low}, {"max", high}, {"log", true}}; }

}  // namespace

Json tune_space(const Events& events, const TuneOptions& options) {
  const DataShape shape = shape_of(events);
  const auto max_cells =
      static_cast<size_t>(std::min(kMaxCells, kCellsPerSecond * options.budget.seconds));
  const std::vector<int> bins = bins_for(shape, max_cells);
  const auto [size, is_ample] = size_for(shape, bins.back() / 3, options.settings, options.budget);
  const auto [width, epochs] = size;
  const bool has_few = shape.events < kFewEvents;
  std::vector<search::Layers> networks{search::Layers(3, width), search::Layers(2, width)};
  if (is_ample && !has_few) networks.emplace_back(4, width);
  if (has_few) networks.insert(networks.end(), {search::Layers{width}, search::Layers()});
  // A short training cannot overfit much.
  double max_dropout = has_few ? 0.4 : 0.3;
  if (epochs < 20) max_dropout = 0.1;

  Json space{{"hidden", networks},
             {"activation", {"silu", "relu", "selu"}},
             {"learning_rate", log_range(0.001, 0.02)},
             {"weight_decay", log_range(0.01, has_few ? 1 : 0.3)},
             {"dropout", {{"min", 0}, {"max", max_dropout}, {"step", 0.1}}},
             {"beta2", 0.99},
             {"init_scale", 0.5},
             {"batch_size", batch_size_for(shape.events)},
             {"epochs", is_ample ? Json{epochs / 4, epochs / 2, epochs} : Json(epochs)},
             {"scaling", scalings_for(shape, max_cells)},
             {"embedding_bins", bins}};
  // Few events cannot show that an answer is certain, so labels are smoothed as in Platt's scaling.
  if (has_few && events.target.task == Task::kClassification) {
    space["label_smoothing"] = std::round(2e4 / static_cast<double>(shape.events + 2)) / 1e4;
  }
  if (options.for_tmva) narrow_for_tmva(space, options.edition);
  return {{"best_epoch_by", "loss"}, {"space", std::move(space)}};
}

}  // namespace lockstep::engine::mlp
