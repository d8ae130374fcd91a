// This file is the recipe of `lockstep tune --model bnn`. Short trials of a few chains choose the
// network, its inputs and its priors. Many new chains then sample the best on all events.
#include <nlohmann/json.hpp>

#include "engine/families/bnn/family.hpp"
#include "engine/families/bnn/parameters.hpp"
#include "engine/families/bnn/starts.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr int kBins = 6;
constexpr int kTypicalWidth = 16;
constexpr int kTurns = 3;  // The presets go through the encodings so many times.
// A thread does about so many in a second, and so does a GPU's multiprocessor in float32.
constexpr double kProductsPerSecond = 2e10;

struct SearchShape {
  int64_t slots;            // So many chains run at once.
  size_t inputs = 0;        // This count leaves out bins and statistics.
  size_t numbers = 0;       // So many columns are numeric.
  double gradient_seconds;  // A typical network takes this on one slot.
  hmc::Settings trial;
};

// Few events leave a wide posterior, and a trial that explored little of it would favour small
// models. So trials are longer where gradients are cheap.
hmc::Settings trial_settings(double gradient_seconds, bool on_gpu) {
  constexpr double kTrajectorySeconds = 2e-3;
  constexpr int kLongTrajectory = 10;
  const auto steps = static_cast<int>(std::clamp(kTrajectorySeconds / gradient_seconds, 4.0, 32.0));
  const bool is_cheap = steps >= kLongTrajectory;
  return {.chains = on_gpu || is_cheap ? 4 : 2,
          .warmup = is_cheap ? 50 : 30,
          .draws = is_cheap ? 30 : 20,
          .target_acceptance = 0.8,
          .max_leapfrog_steps = steps};
}

SearchShape search_shape_of(const Events& events, const kernels::DeviceProperties& device) {
  const size_t rows = events.train.size();
  SearchShape shape{.slots = static_cast<int64_t>(device.parallelism)};
  for (const Column& column : events.train.features.columns) {
    shape.inputs += column.is_text ? column.levels.size() : 1;
    shape.numbers += column.is_text ? 0 : 1;
  }
  const auto inputs = static_cast<int>(shape.inputs + shape.numbers * kBins / 2);
  shape.gradient_seconds =
      products_of({inputs, kTypicalWidth, kTypicalWidth, kTypicalWidth, 2}, rows) /
      kProductsPerSecond;
  shape.trial = trial_settings(shape.gradient_seconds, device.is_gpu);
  return shape;
}

bool is_linear(const Json& given) {
  const Json hidden = given.value("hidden", Json());
  const auto is_empty = [](const Json& layers) { return layers.is_array() && layers.empty(); };
  return is_empty(hidden) || std::ranges::any_of(hidden, is_empty);
}

bool lets_noise_vary(const Events& events, const Json& given) {
  return events.target.task == Task::kRegression && !given.contains("noise_scale") &&
         !given.contains("noise_prior_scale") &&
         (given.contains("noise") ? given.at("noise") == "varying"
                                  : !is_linear(given) && !given.contains("step_size"));
}

// A heavy-tailed density would shrink onto a value that many events share, and ignore the others.
bool has_common_value(std::vector<double> targets) {
  constexpr size_t kOneIn = 10;
  std::ranges::sort(targets);
  const size_t span = targets.size() / kOneIn + 1;
  for (size_t i = span; i < targets.size(); ++i) {
    if (targets[i] == targets[i - span]) return true;
  }
  return false;
}

Json noise_shapes_for(const Events& events, const TuneOptions& options) {
  if (has_common_value(events.train.targets)) return "normal";
  Json shapes{"student_t", "normal"};
  const auto is_above_zero = [](const Sample& sample) {
    return std::ranges::all_of(sample.targets, [](double value) { return value > 0; });
  };
  if (options.is_amount && is_above_zero(events.train) && is_above_zero(events.validation)) {
    shapes.push_back("log_normal");
  }
  return shapes;
}

// Each encoding keeps its own copy of the events, so a large table gets one.
void add_inputs(const Events& events, const SearchShape& shape, Json& space) {
  constexpr size_t kMaxCells = 1 << 22;
  constexpr size_t kMaxBinned = 256;
  constexpr size_t kEventsPerBin = 16;
  const size_t rows = events.train.size();
  const size_t binned = shape.numbers * kBins;
  if ((shape.inputs + binned) * rows > kMaxCells) return;
  space["target_statistics"] = {"on", "off"};
  if (binned == 0 || binned > kMaxBinned || rows < kBins * kEventsPerBin) return;
  space["embedding_bins"] = {0, kBins};
  space["bin_edges"] = "target";
}

// The trials take turns at three encodings, first with what is usually best besides. Statistics
// without bins would add only near ties, which the seed would then decide.
Json presets_of(const Json& space, const Json& given, int width) {
  Json wanted = Json::array();
  for (int turn = 0; turn < kTurns; ++turn) {
    for (const auto& [bins, statistics] : {std::pair{kBins, "on"}, {0, "off"}, {kBins, "off"}}) {
      Json& preset = wanted.emplace_back(
          Json{{"embedding_bins", bins}, {"target_statistics", statistics}, {"replicate", turn}});
      if (turn > 0) continue;
      preset["hidden"] = search::Layers(3, width);
      if (space.value("noise_shape", Json()).is_array()) preset["noise_shape"] = "student_t";
    }
  }
  Json presets = Json::array();
  for (const Json& preset : wanted) {
    Json& kept = presets.emplace_back(Json::object());
    for (const auto& [name, value] : preset.items()) {
      if (space.contains(name) && !given.contains(name)) kept[name] = value;
    }
  }
  return presets;
}

// More chains find more modes, but each needs time to leave its start. What tensor cores save goes
// to longer chains of a wider network, which predict better than more chains do.
int64_t final_chains(const SearchShape& shape, double seconds) {
  constexpr double kAmpleGradients = 25000;
  constexpr double kLeastGradients = 1500;
  constexpr double kEnoughChains = 16;  // Two runs then differ by a quarter of the chains' spread.
  constexpr double kMaxChains = 1024;
  const auto slots = static_cast<double>(shape.slots);
  const double gradients = seconds * slots / shape.gradient_seconds;
  const double least = std::clamp(gradients / kLeastGradients, 4.0, std::max(kEnoughChains, slots));
  const auto chains =
      static_cast<int64_t>(std::max(std::min(gradients / kAmpleGradients, kMaxChains), least));
  return chains < shape.slots ? chains : chains / shape.slots * shape.slots;
}

// Short trials cannot tell which width will predict better, and the seed would then decide. The
// wide network's final chains are too short without tensor cores, and too free where it has more
// weights than there are events.
int width_for(const Events& events, const SearchShape& shape,
              const kernels::DeviceProperties& device) {
  constexpr int kWide = 2 * kTypicalWidth;
  const bool has_enough = events.train.size() >= kWide * (shape.inputs + size_t{2} * kWide);
  return device.has_tensor_cores && has_enough ? kWide : kTypicalWidth;
}

double to_milliseconds(double seconds) { return std::max(std::round(seconds * 1000), 1.0) / 1000; }

// If the time holds only a few trials, the best one's chains go on for the rest of it.
void plan_final_fit(const Events& events, const SearchShape& shape, std::optional<double> seconds,
                    Json& keys) {
  constexpr double kSearchFraction = 0.3;
  constexpr double kScoringFraction = 0.04;
  constexpr double kFractionBeforeOverrun = 0.85;
  constexpr double kLeastWaves = 6;
  constexpr size_t kMaxKeptWork = 2000000;
  constexpr int kUntimedTransitions = 200;
  const double wave =
      shape.gradient_seconds *
      ((shape.trial.warmup + shape.trial.draws) * (shape.trial.max_leapfrog_steps + 1) +
       kGradientsPerEpoch * static_cast<double>(default_start_epochs(events.train.size())));
  Json& sampler = keys["sampler"];
  if (seconds && *seconds < kLeastWaves * wave) {
    keys["search"]["seconds"] = to_milliseconds(kFractionBeforeOverrun * *seconds);
    return;
  }
  sampler["final.events"] = "all";
  // Scoring and storing a draw take time for each test event and each input.
  sampler["final.keep"] = std::clamp<size_t>(
      kMaxKeptWork / (events.test.size() + kTypicalWidth * shape.inputs + 1), 128, 1000);
  if (seconds) {
    const double rest = (1 - kSearchFraction - kScoringFraction) * *seconds;
    keys["search"]["seconds"] = to_milliseconds(kSearchFraction * *seconds);
    sampler["final.seconds"] = to_milliseconds(rest);
    sampler["final.chains"] = final_chains(shape, rest);
  } else {
    sampler["final.chains"] = std::max<int64_t>(shape.slots, 8);
    sampler["final.warmup"] = sampler["final.draws"] = kUntimedTransitions;
  }
}

}  // namespace

Json lone_trial_keys(const Events& events, const TuneOptions& options) {
  Json keys{{"space", {{"prior_scales", "inferred"}}}};
  if (options.is_amount && lets_noise_vary(events, options.given)) {
    keys["regression"]["positive"] = true;
  }
  return keys;
}

Json search_keys(const Events& events, const TuneOptions& options) {
  const SearchShape shape = search_shape_of(events, options.device);
  Json keys = lone_trial_keys(events, options);
  Json& space = keys["space"];
  const int width = width_for(events, shape, options.device);
  space["hidden"] = Json::array({search::Layers(3, width)});
  // Among a few threads' trials, two layers would win by chance more often than by merit.
  if (options.device.is_gpu) space["hidden"].push_back(search::Layers(2, width));
  space["weight_scale"] = {{"min", 0.5}, {"max", 2}, {"log", true}};
  if (lets_noise_vary(events, options.given)) {
    space["noise_shape"] = noise_shapes_for(events, options);
    space["noise_floor"] = {0.01, 0.05};
  }
  if (!is_linear(options.given)) {
    space["start"] = "mlp";
    add_inputs(events, shape, space);
    // Trials share their starts, and one poor start of two would sink its encoding in all of them.
    if (shape.trial.chains == 2) space["replicate"] = {{"min", 0}, {"max", kTurns - 1}};
  }
  const Json presets = presets_of(space, options.given, width);
  keys["objective"] = "log_predictive_density";
  keys["search"] = {{"population", std::max<int64_t>(2 * shape.slots / shape.trial.chains, 2)},
                    {"keep_models", 1},
                    {"presets", presets}};
  keys["sampler"] = {{"chains", shape.trial.chains},
                     {"warmup", shape.trial.warmup},
                     {"draws", shape.trial.draws},
                     {"max_leapfrog_steps", shape.trial.max_leapfrog_steps},
                     {"target_acceptance", shape.trial.target_acceptance}};
  plan_final_fit(events, shape, options.seconds, keys);
  return keys;
}

}  // namespace lockstep::engine::bnn
