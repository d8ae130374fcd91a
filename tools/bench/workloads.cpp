// This file defines the populations, workloads and sweeps of the MLP benchmarks.
#include "tools/bench/workloads.hpp"

#include <bit>

#include "engine/families/mlp/parameters.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::bench {
namespace {

double log_interpolate(double low, double high, double position) {
  return low * std::pow(high / low, position);
}

Names activations() {
  const std::vector<search::Parameter> parameters =
      engine::create_family("mlp")->spec().of(engine::Task::kClassification).parameters;
  return find_named(parameters, "activation")->choices;
}

void draw_optimizer(search::Config& config, kernels::RandomSequence& random) {
  if (random.below(2) == 0) {
    config.set("optimizer", "adam");
    config.set("learning_rate", log_interpolate(3e-4, 1e-2, random.uniform()));
  } else {
    const double momentum = random.below(4) == 0 ? 0 : 0.9;
    config.set("optimizer", "sgd");
    config.set("momentum", momentum);
    config.set("learning_rate", log_interpolate(3e-3, 3e-2, random.uniform()));
  }
  if (random.below(2) == 0) {
    config.set("weight_decay", log_interpolate(1e-4, 1e-2, random.uniform()));
  }
}

// Returns shapes with 1 to 3 hidden layers of 8 to 128 units. They come from a fixed linear
// congruential generator, which tools/comparison repeats.
std::vector<search::Layers> mixed_shapes(size_t count) {
  uint32_t state = 1;
  const auto draw = [&](uint32_t choices) {
    state = state * 1664525 + 1013904223;
    return static_cast<int>((state >> 16) % choices);
  };
  std::vector<search::Layers> shapes(count);
  for (search::Layers& layers : shapes) {
    layers.resize(1 + draw(3));
    for (int& width : layers) width = 8 + 8 * draw(16);
  }
  return shapes;
}

// Returns the mixed shapes as a search would train them, with momentum, weight decay and dropout on
// some. Activations and batch sizes cycle, so that even a small population has as many of each.
std::vector<search::Config> searched_networks(size_t count, uint32_t seed) {
  constexpr size_t kBatchSizes = 7;
  const Names names = activations();
  kernels::RandomSequence random(seed, kernels::Stream::kSearch);
  std::vector<search::Config> configs;
  for (const search::Layers& layers : mixed_shapes(count)) {
    const size_t index = configs.size() + seed * count;
    search::Config& config = configs.emplace_back();
    config.set("hidden", layers);
    config.set("activation", names[index % names.size()]);
    config.set("batch_size", int64_t{16} << (index + index / names.size()) % kBatchSizes);
    draw_optimizer(config, random);
    if (random.below(3) == 0) config.set("dropout", log_interpolate(0.05, 0.3, random.uniform()));
  }
  return configs;
}

using TrainingCases = std::vector<TrainingCase>;

constexpr SyntheticData kAtlasLike{
    .function = TargetFunction::kProduct, .inputs = 35, .training = 32000};

// Under TargetFunction::kProduct the best linear model has a relative loss of 0.62, so a half needs
// the hidden layers.
std::vector<LossThreshold> beyond_linear() { return {{1, 0.9}, {0.5, 0.5}}; }

TrainingSettings online() { return {.optimizer = "sgd", .batch_size = 1}; }

auto same_shape(SyntheticData events, const search::Layers& hidden,
                const TrainingSettings& training, const std::vector<LossThreshold>& thresholds) {
  return [=](size_t networks) -> TrainingCases {
    return {{events, learning_rate_scan({networks, hidden}, training), thresholds}};
  };
}

TrainingCases mixed(size_t networks) {
  return {{kAtlasLike, learning_rate_scan(mixed_shapes(networks), {}), beyond_linear()}};
}

// Wider sets have fewer events, so that none has most of the work. As in any search, some networks
// learn little: a deep one of sigmoids, say, in a few large steps of plain SGD.
TrainingCases realistic(size_t networks) {
  TrainingCases cases;
  const auto add = [&](const SyntheticData& events, LossThreshold many, LossThreshold best) {
    const LossThreshold stable{0.9, 2};
    cases.push_back({events, searched_networks(networks, cases.size()), {stable, many, best}, 4});
  };
  add({.function = TargetFunction::kProduct, .inputs = 10, .training = 32000}, {0.6, 0.9},
      {0.15, 0.5});
  add({.function = TargetFunction::kProduct, .inputs = 30, .training = 32000, .weighted = true},
      {0.6, 0.9}, {0.15, 0.5});
  add({.function = TargetFunction::kSurface, .inputs = 100, .outputs = 2, .training = 16000},
      {0.6, 0.9}, {0.3, 0.5});
  add({.function = TargetFunction::kLargest, .inputs = 512, .outputs = 10, .training = 8000},
      {0.3, 0.9}, {0.15, 0.6});
  return cases;
}

// In so few steps of so small a rate, the loss only falls from above that of guessing to 0.99 of
// it. The validation events measure that to 0.002.
TrainingCases tandem(size_t networks) {
  const SyntheticData events{
      .function = TargetFunction::kLargest, .inputs = 378, .outputs = 71, .training = 262144};
  const TrainingSettings training{.activation = "sigmoid",
                                  .optimizer = "sgd",
                                  .batch_size = 8192,
                                  .min_rate = 0.01,
                                  .max_rate = 0.01};
  return {
      {events, learning_rate_scan({networks, search::Layers{2048}}, training), {{1, 0.998}}, 10}};
}

constexpr SyntheticData kManyColumns{
    .function = TargetFunction::kProduct, .inputs = 256, .training = 32768};

// Among so many useless columns, a large network fits its training events long before it has found
// the product. Its best epoch is then about as good as a linear model.
Workload large(const std::string& name, int width, int batch_size, size_t networks) {
  const TrainingSettings training{.batch_size = batch_size, .max_rate = 3e-3};
  return {name, same_shape(kManyColumns, search::Layers(3, width), training, {{1, 0.9}}), networks};
}

TrainingCases embedded(size_t networks) {
  const TrainingSettings training{.activation = "silu",
                                  .optimizer = "muon",
                                  .batch_size = 256,
                                  .min_rate = 0.003,
                                  .max_rate = 0.025};
  std::vector<search::Config> configs =
      learning_rate_scan({networks, search::Layers(3, 256)}, training);
  for (search::Config& config : configs) {
    config.set("periodic_embedding", int64_t{8});
    config.set("weight_decay", 0.03);
    config.set("weight_average", 0.5);
  }
  return {{{.function = TargetFunction::kProduct, .inputs = 32, .training = 32768},
           std::move(configs),
           beyond_linear()}};
}

// The largest populations take few steps, so that the whole grid takes seconds.
void add_grid(std::vector<Workload>& all) {
  constexpr int kManyWeights = 1 << 25;
  for (int width = 32; width <= 1024; width *= 2) {
    for (const int batch_size : {64, 256, 1024}) {
      for (const int networks : {5, 64, 1000}) {
        const size_t events = networks * width * width < kManyWeights ? 32768 : 32 * batch_size;
        const double rate = 0.2 / width;
        all.push_back(
            {fmt::format("grid-{}-{}-{}", width, batch_size, networks),
             same_shape({.function = TargetFunction::kSign, .inputs = 35, .training = events},
                        {width, width},
                        {.batch_size = batch_size, .min_rate = rate / 2, .max_rate = rate},
                        {{1, 0.5}}),
             static_cast<size_t>(networks), RunsByDefault::kNowhere});
      }
    }
  }
}

// Returns a network without shortcuts from L. Prechelt, PROBEN1, Technical Report 21/94,
// Universität Karlsruhe, tables 10 and 11. Two classes take one output here.
Workload proben1(const std::string& problem, TargetFunction function,
                 const search::Layers& widths) {
  const SyntheticData events{function, widths.front(), widths.back(), 6000};
  const search::Layers hidden(widths.begin() + 1, widths.end() - 1);
  return {.name = "proben1-" + problem,
          .cases = same_shape(events, hidden, online(), {{1, 1.1}, {0.4, 0.5}}),
          .runs_by_default = RunsByDefault::kNowhere};
}

std::vector<Workload> make_workloads() {
  std::vector<Workload> all{
      {"embedded", embedded, kGpuPopulation / 8},
      large("deep", 128, 128, kGpuPopulation / 4),
      large("wide", 384, 256, 64),
      large("wide-few", 384, 256, 5),
      {"uniform", same_shape(kAtlasLike, {64, 32}, {}, beyond_linear())},
      {"mixed", mixed},
      {"realistic", realistic},
      {"online-small",
       same_shape({.function = TargetFunction::kProduct, .inputs = 4, .training = 6000}, {9},
                  online(), beyond_linear()),
       4 * kGpuPopulation},
      {"online-atlas", same_shape(kAtlasLike, {40}, online(), beyond_linear())},
      {"single",
       same_shape({.function = TargetFunction::kSign, .inputs = 35, .training = 32000}, {64, 32},
                  {.min_rate = 1e-3, .max_rate = 1e-3}, {{1, 0.1}}),
       1},
      {"tandem", tandem, 1, RunsByDefault::kOnGpus},
      proben1("building", TargetFunction::kSurface, {14, 16, 3}),
      proben1("cancer", TargetFunction::kSign, {9, 4, 2, 1}),
      proben1("card", TargetFunction::kSign, {51, 32, 1}),
      proben1("diabetes", TargetFunction::kSign, {8, 32, 1}),
      proben1("gene", TargetFunction::kLargest, {120, 4, 2, 3}),
      proben1("glass", TargetFunction::kLargest, {9, 16, 8, 6}),
      proben1("thyroid", TargetFunction::kLargest, {21, 16, 8, 3})};
  add_grid(all);
  return all;
}

constexpr int kInputs = 35;

// A point's work is cut to these numbers of connection updates, so that a sweep takes seconds.
constexpr size_t kUpdatesByWidth = 3'000'000'000'000;
constexpr size_t kUpdatesAlone = 20'000'000'000;
constexpr size_t kUpdatesByPopulation = 1'200'000'000'000;
constexpr size_t kMaxConnections = 150'000'000;

search::Layers default_shape() { return {64, 32}; }
search::Layers two_layers(size_t width) {
  return {static_cast<int>(width), static_cast<int>(width)};
}

size_t connections(search::Layers widths) {
  widths.insert(widths.begin(), kInputs);
  widths.push_back(1);
  return engine::mlp::Architecture{widths}.parameters();
}

// The target is easy and the rate suits the width, because a point may have only 16 steps.
TrainingCase sweep_case(const search::Layers& hidden, size_t networks, size_t events,
                        size_t epochs) {
  const double rate = 0.2 / hidden.front();
  return {
      .events = {.function = TargetFunction::kSign,
                 .inputs = kInputs,
                 .training = events,
                 .validation = std::clamp<size_t>(events / 32, 128, 1000)},
      .networks = learning_rate_scan({networks, hidden}, {.min_rate = rate / 2, .max_rate = rate}),
      .thresholds = {{1, 0.9}},
      .epochs = static_cast<int>(epochs)};
}

// Returns eight epochs of 8,192 events, or down to one epoch of 1,024 to stay within `updates`.
TrainingCase case_within_budget(size_t updates, const search::Layers& hidden, size_t networks) {
  const size_t affordable = std::bit_floor(updates / (networks * connections(hidden)));
  const size_t event_visits = std::clamp<size_t>(affordable, 1024, 65536);
  const size_t events = std::min<size_t>(event_visits, 8192);
  return sweep_case(hidden, networks, events, event_visits / events);
}

TrainingCase by_width(size_t width, size_t scale) {
  const search::Layers hidden = two_layers(width);
  size_t networks = kGpuPopulation;
  while (networks * connections(hidden) > kMaxConnections) networks /= 2;
  return case_within_budget(kUpdatesByWidth / scale, hidden, networks / scale);
}

TrainingCase by_width_alone(size_t width, size_t /*scale*/) {
  return case_within_budget(kUpdatesAlone, two_layers(width), 1);
}

TrainingCase by_population(size_t networks, size_t scale) {
  return case_within_budget(kUpdatesByPopulation / scale, default_shape(), networks);
}

TrainingCase by_events(size_t events, size_t scale) {
  return sweep_case(default_shape(), kGpuPopulation / 4 / scale, events, 2);
}

}  // namespace

std::vector<search::Config> learning_rate_scan(const std::vector<search::Layers>& shapes,
                                               const TrainingSettings& training) {
  search::Config config;
  config.set("activation", training.activation);
  config.set("optimizer", training.optimizer);
  config.set("schedule", "constant");
  config.set("batch_size", int64_t{training.batch_size});
  const auto steps = static_cast<double>(shapes.size() - 1);
  std::vector<search::Config> configs;
  for (const search::Layers& layers : shapes) {
    const double position = steps > 0 ? static_cast<double>(configs.size()) / steps : 1;
    config.set("hidden", layers);
    config.set("learning_rate", log_interpolate(training.min_rate, training.max_rate, position));
    configs.push_back(config);
  }
  return configs;
}

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = make_workloads();
  return all;
}

const std::vector<Sweep>& sweeps() {
  static const std::vector<Sweep> all{{"width", 8, 2048, by_width},
                                      {"width-alone", 8, 2048, by_width_alone},
                                      {"population", 1, 16384, by_population},
                                      {"events", 1024, 2097152, by_events}};
  return all;
}

}  // namespace lockstep::bench
