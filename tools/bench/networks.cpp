#include "tools/bench/networks.hpp"

#include "engine/registry.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::bench {
namespace {

double between(double low, double high, double place) { return low * std::pow(high / low, place); }

Names activations() {
  const std::vector<Parameter> parameters =
      create_family("mlp")->spec().of(Task::kClassification).parameters;
  return find_named(parameters, "activation")->choices;
}

void draw_optimizer(Config& config, kernels::RandomSequence& random) {
  if (random.below(2) == 0) {
    config.set("optimizer", "adam");
    config.set("learning_rate", between(3e-4, 1e-2, random.uniform()));
  } else {
    const double momentum = random.below(4) == 0 ? 0 : 0.9;
    config.set("optimizer", "sgd");
    config.set("momentum", momentum);
    config.set("learning_rate", between(3e-3, 3e-2, random.uniform()));
  }
  if (random.below(2) == 0) config.set("weight_decay", between(1e-4, 1e-2, random.uniform()));
}

}  // namespace

std::vector<Config> trained_alike(const std::vector<Layers>& shapes, const Training& training) {
  Config config;
  config.set("activation", training.activation);
  config.set("optimizer", training.optimizer);
  config.set("schedule", "constant");
  config.set("batch_size", int64_t{training.batch_size});
  const auto steps = static_cast<double>(shapes.size() - 1);
  std::vector<Config> configs;
  for (const Layers& layers : shapes) {
    const double place = steps > 0 ? static_cast<double>(configs.size()) / steps : 1;
    config.set("hidden", layers);
    config.set("learning_rate", between(training.lowest_rate, training.highest_rate, place));
    configs.push_back(config);
  }
  return configs;
}

// From a fixed linear congruential generator, which a peer in any language can repeat.
std::vector<Layers> mixed_shapes(size_t count) {
  uint32_t state = 1;
  const auto draw = [&](uint32_t choices) {
    state = state * 1664525 + 1013904223;
    return static_cast<int>((state >> 16) % choices);
  };
  std::vector<Layers> shapes(count);
  for (Layers& layers : shapes) {
    layers.resize(1 + draw(3));
    for (int& width : layers) width = 8 + 8 * draw(16);
  }
  return shapes;
}

// Activations and batch sizes take turns, so that a small population has as many of each.
std::vector<Config> searched_networks(size_t count, uint32_t seed) {
  constexpr size_t kBatchSizes = 7;
  const Names names = activations();
  kernels::RandomSequence random(seed, kernels::Stream::kSearch);
  std::vector<Config> configs;
  for (const Layers& layers : mixed_shapes(count)) {
    const size_t turn = configs.size() + seed * count;
    Config& config = configs.emplace_back();
    config.set("hidden", layers);
    config.set("activation", names[turn % names.size()]);
    config.set("batch_size", int64_t{16} << (turn + turn / names.size()) % kBatchSizes);
    draw_optimizer(config, random);
    if (random.below(3) == 0) config.set("dropout", between(0.05, 0.3, random.uniform()));
  }
  return configs;
}

}  // namespace lockstep::bench
