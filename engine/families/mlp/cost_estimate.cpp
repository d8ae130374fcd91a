// This file estimates how long a network takes to train, before there is a device to try it on.
// The figures are rounded from the benchmarks in docs/performance.md.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/data/encoding.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "kernels/common/mlp/muon.hpp"
#include "kernels/common/mlp/step_thresholds.hpp"

namespace lockstep::engine::mlp {
namespace {

constexpr double kParametersOnChip = 30000;  // A larger network's state is in device memory.

struct Network {
  double parameters, layers, batch_size;
  int units;
  bool is_ordinary, on_tensor_cores;
  bool is_basic;
  double muon_products;  // A step takes so many more multiply-adds.
};

// These three give seconds for each event. Each layer costs a wait, and each weight some
// arithmetic.
double on_a_thread(const Network& network) {
  const double wait = 10e-9 + 20e-9 / network.batch_size;
  return network.layers * wait + network.parameters * (1 + 1 / network.batch_size) / 15e9 +
         network.muon_products / network.batch_size / 45e9;
}

// The network has one multiprocessor, as in a full wave. In a smaller one it is quicker.
double in_the_layerwise_kernel(const Network& network) {
  const double waits = network.layers * (10e-6 + 30e-9 * network.batch_size);
  const double passes = 3 * network.parameters * network.batch_size;
  const double products = network.on_tensor_cores ? passes / 800e9 + network.muon_products / 1400e9
                                                  : (passes + network.muon_products) / 50e9;
  return (waits + network.parameters * 1.4e-9 + products) / network.batch_size;
}

double on_a_gpu(const Network& network) {
  if (!network.is_basic) return in_the_layerwise_kernel(network);
  const auto step = static_cast<int64_t>(std::min(network.parameters * network.batch_size, 1e18));
  if (network.is_ordinary && kernels::suits_cublas(network.units, step)) {
    return 100e-6 / network.batch_size + network.parameters / 10e12;
  }
  if (network.is_ordinary && kernels::outgrows_a_block(step, network.on_tensor_cores)) {
    return in_the_layerwise_kernel(network);
  }
  const double chunk = std::min(network.batch_size, 64.0);
  const double in_a_block =
      network.on_tensor_cores && network.batch_size > 1
          ? (network.layers * 0.8e-6 + network.parameters / 4e9) / chunk
          : network.layers * 0.2e-6 / std::sqrt(chunk) + network.parameters / 5e9;
  const double off_chip =
      std::max(network.parameters - kParametersOnChip, 0.0) / network.batch_size / 1e9;
  return in_a_block + off_chip;
}

}  // namespace

CostEstimate estimate_cost(const search::Config& config, const Workload& workload,
                           const search::Config& settings) {
  const auto architecture = Architecture::of(config, {workload.inputs}, workload.outputs);
  const auto count = static_cast<double>(workload.events);
  const std::string& precision = settings.text("precision");
  const bool uses_lbfgs = batch_size_of(config) == kernels::kLbfgsBatch;
  // Others keep to a block, in float32.
  const bool is_ordinary = architecture.neuron_input == "sum" && !uses_lbfgs;
  const kernels::TrainConfig training = make_train_config(config, 0);
  double muon_products = 0;
  for (size_t l = 0; l + 2 < architecture.widths.size() && training.uses_muon; ++l) {
    const double side = std::min(architecture.widths[l], architecture.widths[l + 1]);
    const double length = std::max(architecture.widths[l], architecture.widths[l + 1]);
    muon_products += kernels::Muon::kRounds * side * side * (2 * length + side);
  }
  const Network network{
      .parameters = static_cast<double>(architecture.parameters()),
      .layers = static_cast<double>(architecture.widths.size() - 1),
      .batch_size = std::min<double>(batch_size_of(config), count),
      .units = std::reduce(architecture.widths.begin(), architecture.widths.end()),
      .is_ordinary = is_ordinary,
      .on_tensor_cores = precision != "float32" && is_ordinary,
      .is_basic = !architecture.embedding && !training.uses_muon && training.average_epochs == 0,
      .muon_products = muon_products};
  const double visits =
      count * config.integer("epochs") * (uses_lbfgs ? kernels::kPassesPerLbfgsEpoch : 1);
  return {.cpu_seconds = precision == "mixed" ? INFINITY : visits * on_a_thread(network),
          .gpu_seconds = visits * on_a_gpu(network)};
}

CostEstimate estimate_cost(const search::Config& config, const Events& events,
                           const search::Config& settings) {
  const auto width = static_cast<size_t>(config.given<int64_t>("category_embedding").value_or(0));
  const int64_t frequencies = config.given<int64_t>("periodic_embedding").value_or(0);
  size_t inputs = 0;
  for (const Column& column : events.train.features.columns) {
    inputs += column.is_text ? std::min(column.levels.size(), width > 0 ? width : kMaxCategories)
                             : 1 + config.integer("embedding_bins") + frequencies;
  }
  return estimate_cost(
      config, {events.train.size(), static_cast<int>(inputs), Encoding{events.target}.outputs()},
      settings);
}

}  // namespace lockstep::engine::mlp
