#include "tools/bench/workloads.hpp"

#include "engine/mlp/family.hpp"
#include "search/space.hpp"

namespace lockstep {
namespace {

constexpr int kInputs = 35;
constexpr size_t kTrainingEvents = 32000;
constexpr size_t kValidationEvents = 1000;

std::vector<Layers> uniform_networks(size_t population) { return {population, Layers{64, 32}}; }

// From a fixed linear congruential generator, which a peer in any language can repeat.
std::vector<Layers> mixed_networks(size_t population) {
  uint32_t state = 1;
  const auto draw = [&](uint32_t count) {
    state = state * 1664525 + 1013904223;
    return static_cast<int>((state >> 16) % count);
  };
  std::vector<Layers> networks(population);
  for (Layers& layers : networks) {
    layers.resize(1 + draw(3));
    for (int& width : layers) width = 8 + 8 * draw(16);
  }
  return networks;
}

Sample draw_sample(size_t count, Random& random) {
  Sample sample{.weights = std::vector<double>(count, 1)};
  std::vector<Column>& x = sample.features.columns;
  for (int i = 0; i < kInputs; ++i) {
    Column& column = x.emplace_back(Column{.name = "x" + std::to_string(i)});
    for (size_t e = 0; e < count; ++e) column.numbers.push_back(random.normal());
  }
  for (size_t e = 0; e < count; ++e) {
    sample.targets.push_back(x[0].numbers[e] * x[1].numbers[e] + x[2].numbers[e] > 0 ? 1 : 0);
  }
  return sample;
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all{{"uniform", uniform_networks}, {"mixed", mixed_networks}};
  return all;
}

Events benchmark_events() {
  Random random(0, kernels::Stream::kToy);
  return {.target = {.columns = {"y"}, .classes = {"0", "1"}},
          .train = draw_sample(kTrainingEvents, random),
          .validation = draw_sample(kValidationEvents, random)};
}

std::vector<Config> benchmark_configs(const std::vector<Layers>& networks, int epochs) {
  Config config = Space(mlp::family().parameters(Task::kClassification)).first();
  config.set("activation", "tanh");
  config.set("optimizer", "adam");
  config.set("schedule", "constant");
  config.set("batch_size", int64_t{64});
  config.set("epochs", int64_t{epochs});
  std::vector<Config> configs;
  for (const Layers& layers : networks) {
    const double place =
        static_cast<double>(configs.size()) / static_cast<double>(networks.size() - 1);
    config.set("hidden", layers);
    config.set("learning_rate", 1e-4 * std::pow(100, place));
    configs.push_back(config);
  }
  return configs;
}

}  // namespace lockstep
