// This file chooses the space that `lockstep tune` searches, and the sizes that it grows through.
#include <nlohmann/json.hpp>

#include "engine/data/calendar.hpp"
#include "engine/data/encoding.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/families/mlp/parameters.hpp"

namespace lockstep::engine::mlp {
namespace {

// Each size has a quarter more steps than the last, and a width that follows their root.
constexpr double kFirstSteps = 100;
constexpr double kLastSteps = 40000;
constexpr double kStepsRatio = 1.25;
constexpr int kUnitWidth = 16;  // Growth multiplies this width.
constexpr int kMinWidthFactor = 2;
constexpr int kEpochsPerPatience = 3;

// With fewer events, one layer or more regularisation may be best, and less width pays.
constexpr size_t kFewEvents = 4000;

// Width costs a GPU less than it costs a thread, and a few threads gain more from further trials.
struct SizeLimits {
  double width_per_root;
  int epochs;
  int width_for_few;
};
constexpr SizeLimits kLimitsOnCpu{.width_per_root = 1.8, .epochs = 200, .width_for_few = 128};
constexpr SizeLimits kLimitsOnGpu{.width_per_root = 2.6, .epochs = 400, .width_for_few = 192};

constexpr int kCategoryWidth = 8;
constexpr int kBins = 16;
constexpr size_t kEventsPerBin = 16;
constexpr size_t kMaxEmbedded = 768;  // Bins, and frequencies, may each add so many inputs.
// With up to so many cells of inputs, trying another encoding is cheap.
constexpr size_t kMaxCells = 1 << 24;
constexpr size_t kMaxSortedCellsOnCpu = 1 << 22;  // Scalings and statistics sort their columns.

struct DataShape {
  size_t events = 0;
  size_t numbers = 0;     // So many columns are numeric.
  size_t continuous = 0;  // So many of those have more than two values, and get embeddings.
  size_t inputs = 0;      // This count leaves out the embeddings of numbers.
  bool has_categories = false;
  bool has_dates = false;
  int outputs = 0;

  int batch_size = 32;

  double steps_per_epoch() const { return std::ceil(static_cast<double>(events) / batch_size); }
};

DataShape shape_of(const Events& events, bool on_gpu) {
  const size_t folds = events.folds.count;
  const Table& features = events.train.features;
  DataShape shape{.events = folds == 0 ? features.rows() : features.rows() * (folds - 1) / folds,
                  .outputs = Encoding{events.target}.outputs()};
  for (const Column& column : features.columns) {
    shape.inputs += column.is_text ? std::min<size_t>(column.levels.size(), kCategoryWidth) : 1;
    shape.has_categories |= column.is_text;
    shape.has_dates |= column.is_date;
    const size_t parts = column.is_date ? kCalendarParts.size() : 0;
    shape.inputs += parts;
    if (!column.is_text) shape.numbers += 1 + parts;
    if (column.has_three_numbers()) shape.continuous += 1 + parts;
  }
  for (const size_t from : {300, 600, on_gpu ? 8000 : 60000, 200000, 1000000}) {
    if (shape.events >= from) shape.batch_size *= 2;
  }
  return shape;
}

// It keeps two digits, so that the study file reads well.
Json log_range(double low, double high) {
  const auto rounded = [](double value) { return std::stod(fmt::format("{:.2g}", value)); };
  return {{"min", rounded(low)}, {"max", rounded(high)}, {"log", true}};
}

void add_encodings(const DataShape& shape, bool on_gpu, Json& space) {
  const bool is_cheap = shape.inputs * shape.events <= (on_gpu ? kMaxCells : kMaxSortedCellsOnCpu);
  space["scaling"] =
      shape.numbers > 0 && is_cheap ? Json{"robust", "quantile", "standard"} : Json("robust");
  const size_t binned = shape.continuous * kBins;
  if (binned > 0 && binned <= kMaxEmbedded && kBins * kEventsPerBin <= shape.events && is_cheap &&
      (shape.inputs + binned) * shape.events <= kMaxCells) {
    space["embedding_bins"] = {0, kBins};
    space["bin_edges"] = {"quantile", "target"};
  }
  if (is_cheap) {
    space["target_statistics"] = {"on", "off"};
  } else if (shape.has_categories) {
    space["target_statistics"] = "on";
  }
}

// Returns the frequencies that a number typically gets.
int add_embeddings(const DataShape& shape, Json& space) {
  // Gains can switch off inputs that matter only together, before the network has learned that.
  space["input_gains"] = {"off", "on"};
  space["initial_gain"] = {0, 1};
  space["embedding_rate"] = log_range(1, 15);
  std::vector<int> frequencies{0};
  for (const int count : {4, 8}) {
    if (shape.continuous > 0 && shape.continuous * count <= kMaxEmbedded) {
      frequencies.push_back(count);
    }
  }
  if (frequencies.size() == 1) return 0;
  space["periodic_embedding"] = frequencies;
  space["frequency_scale"] = log_range(0.05, 2);
  return frequencies.back() / 2;
}

// A plain network is best for a smooth function of several columns, as in kinematics. It gets there
// only after long training, so small trials would teach the controller to leave it out.
Json presets_for(const Json& space, const TuneOptions& options) {
  constexpr int kTrialsPerPlainOne = 4;
  if (!space.contains("periodic_embedding")) return {};
  Json plain{{"activation", "silu"},    {"dropout", 0},
             {"scaling", "standard"},   {"embedding_bins", 0},
             {"periodic_embedding", 0}, {"input_gains", "off"}};
  Json other = Json::object();
  // A few threads have too few trials to find out what usually helps.
  if (!options.device.is_gpu) {
    plain["target_statistics"] = "off";
    other["input_gains"] = "on";
  }
  const auto searched = [&](const Json& wanted) {
    Json preset = Json::object();
    for (const auto& [name, value] : wanted.items()) {
      if (space.value(name, Json()).is_array() && !options.given.contains(name)) {
        preset[name] = value;
      }
    }
    return preset;
  };
  Json presets(kTrialsPerPlainOne, searched(other));
  presets[1] = Json::object();  // The controller can then follow a plain trial that has won.
  presets.back() = searched(plain);
  return presets;
}

// The forecast reads only the device's fixed properties, so a rerun plans the same sizes. A GPU's
// steps wait on its memory, of which the estimate gives each multiprocessor an H100's share.
double seconds_of(const search::Config& config, const Workload& workload,
                  const TuneOptions& options) {
  constexpr double kAssumedBytesPerSecond = 25e9;
  const kernels::DeviceProperties& device = options.device;
  if (!device.is_gpu) return estimate_cost(config, workload, options.settings).cpu_seconds;
  search::Config settings = options.settings;
  if (!device.has_tensor_cores) settings.set("precision", "float32");
  const double own = device.bytes_per_second / static_cast<double>(device.parallelism);
  return estimate_cost(config, workload, settings).gpu_seconds *
         std::max(kAssumedBytesPerSecond / own, 1.0);
}

// `config` is a typical one.
std::vector<TrialSize> sizes_for(const DataShape& shape, const Workload& workload,
                                 search::Config config, const TuneOptions& options) {
  const SizeLimits& limits = options.device.is_gpu ? kLimitsOnGpu : kLimitsOnCpu;
  std::vector<TrialSize> sizes;
  for (int size_number = 0;; ++size_number) {
    const double steps = kFirstSteps * std::pow(kStepsRatio, size_number);
    if (steps > kLastSteps) break;
    const double wanted = limits.width_per_root * std::sqrt(steps);
    const int width =
        kUnitWidth * std::max(static_cast<int>(std::lround(wanted / kUnitWidth)), kMinWidthFactor);
    if (shape.events < kFewEvents && width > limits.width_for_few) break;
    const int epochs = std::clamp(static_cast<int>(std::lround(steps / shape.steps_per_epoch())), 1,
                                  limits.epochs);
    config.set("hidden", search::Layers(3, width));
    config.set("epochs", int64_t{epochs});
    TrialSize& size = sizes.emplace_back(
        TrialSize{{{"hidden", width / kUnitWidth}}, seconds_of(config, workload, options)});
    if (options.given.contains("epochs")) continue;
    size.factors["epochs"] = epochs;
    size.factors["patience"] = std::max(epochs / kEpochsPerPatience, 2);
  }
  return sizes;
}

// L-BFGS and the other neuron inputs have no embeddings, Muon or average.
bool allows_only_basic(const Json& given) {
  return given.contains("neuron_input") ||
         dump(given.value("optimizer", Json())).find("lbfgs") != std::string::npos;
}

}  // namespace

// The levels that occur once are pooled, which teaches the network what a new level means.
Json category_space(const Json& given) {
  if (allows_only_basic(given)) return {{"min_category_count", kRareCategory}};
  return {{"min_category_count", 2}, {"category_embedding", kCategoryWidth}};
}

TuneSpace tune_space(const Events& events, const TuneOptions& options) {
  const DataShape shape = shape_of(events, options.device.is_gpu);
  const bool has_few = shape.events < kFewEvents;
  std::vector<search::Layers> networks{search::Layers(3, kUnitWidth),
                                       search::Layers(2, kUnitWidth)};
  if (has_few) networks.emplace_back(1, kUnitWidth);
  Json space{{"hidden", networks},
             {"activation", {"silu", "relu"}},
             {"optimizer", "adam"},
             {"learning_rate", log_range(0.003, 0.025)},
             {"weight_decay", log_range(0.005, has_few ? 0.8 : 0.25)},
             {"dropout", has_few ? Json{0, 0.1, 0.25} : Json(0)},
             {"beta2", 0.99},
             {"batch_size", shape.batch_size},
             {"epochs", 1}};
  // A few threads have too few trials to spend any on what is seldom better.
  if (options.device.is_gpu) {
    space["schedule"] = {"cosine", "constant"};
    if (!has_few) space["dropout"] = {0, 0.1};
  }
  if (!options.given.contains("epochs")) space["patience"] = 1;
  // Few events cannot show that an answer is certain, so labels are smoothed as in Platt's scaling.
  if (has_few && events.target.task == Task::kClassification) {
    space["label_smoothing"] = std::round(2e4 / static_cast<double>(shape.events + 2)) / 1e4;
  }
  if (!events.target.independent_of.empty()) space["planing"] = {1, 0.5, 0};
  if (options.for_tmva) {
    // TMVA has neither embeddings nor ranks, and can clip its inputs only with more layers of relu.
    space["activation"] = "relu";
    space["scaling"] = "standard";
    if (shape.has_dates) space["dates"] = "number";
  } else {
    // Only later rows can show whether a trend goes on.
    if (shape.has_dates && events.folds.forward) space["dates"] = {"hold", "extend"};
    add_encodings(shape, options.device.is_gpu, space);
  }

  const bool is_basic = allows_only_basic(options.given);
  size_t inputs =
      shape.inputs + (space.contains("embedding_bins") ? shape.continuous * kBins / 2 : 0);
  if (!is_basic) {
    // Muon would take most of the time of a short batch.
    if (!options.given.contains("batch_size")) space["optimizer"] = "muon";
    space["weight_average"] =
        log_range(20 / shape.steps_per_epoch(), 200 / shape.steps_per_epoch());
    if (!options.for_tmva) inputs += shape.continuous * add_embeddings(shape, space);
  }
  search::Config typical;
  typical.set("optimizer", space.at("optimizer").get<std::string>());
  typical.set("batch_size", int64_t{shape.batch_size});
  typical.set("weight_average", is_basic ? 0.0 : 1.0);
  Json keys{{"best_epoch_by", "loss"}, {"space", space}};
  if (Json presets = presets_for(space, options); !presets.empty()) {
    keys["search"]["presets"] = std::move(presets);
  }
  return {std::move(keys),
          sizes_for(shape, {shape.events, static_cast<int>(inputs), shape.outputs},
                    search::defaults_of(declare_parameters(Task::kRegression), typical), options)};
}

}  // namespace lockstep::engine::mlp
