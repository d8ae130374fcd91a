// This file generates the benchmark's events.
#include <fmt/format.h>

#include "kernels/common/random/random_sequence.hpp"
#include "tools/bench/bench.hpp"

namespace lockstep::bench {
namespace {

constexpr size_t kPoolSize = size_t{1} << 16;

const std::vector<float>& normal_pool() {
  static const std::vector<float> pool = [] {
    kernels::RandomSequence random(0, kernels::Stream::kToy);
    std::vector<float> values(kPoolSize);
    for (float& value : values) value = static_cast<float>(random.normal());
    return values;
  }();
  return pool;
}

// The values come from a pool, so that each costs an eighth of a Philox call and no logarithm.
std::vector<double> draw_normals(size_t count, kernels::Key key, uint32_t column) {
  const std::vector<float>& pool = normal_pool();
  std::vector<double> values(kernels::round_up<size_t>(count, 8));
  auto value = values.begin();
  for (uint32_t block = 0; value != values.end(); ++block) {
    for (const uint32_t word : kernels::draw(key, kernels::Stream::kToy, block, column).word) {
      *value++ = pool[word % kPoolSize];
      *value++ = pool[word / kPoolSize];
    }
  }
  values.resize(count);
  return values;
}

void add_targets(const SyntheticData& set, size_t event, engine::Sample& sample) {
  const auto x = [&](int input) { return sample.features.columns[input].numbers[event]; };
  std::vector<double>& targets = sample.targets;
  switch (set.function) {
    case TargetFunction::kSign: targets.push_back(x(0) > 0 ? 1 : 0); break;
    case TargetFunction::kProduct: targets.push_back(x(0) * x(1) + x(2) > 0 ? 1 : 0); break;
    case TargetFunction::kLargest: {
      int largest = 0;
      for (int k = 1; k < set.outputs; ++k) largest = x(k) > x(largest) ? k : largest;
      targets.push_back(largest);
      break;
    }
    case TargetFunction::kSurface:
      for (int k = 0; k < set.outputs; ++k) targets.push_back(x(k) + x(k + 1) * x(k + 2) / 2);
  }
}

engine::Sample draw_sample(const SyntheticData& set, size_t count, uint64_t seed) {
  const kernels::Key key = kernels::make_key(seed);
  engine::Sample sample{.weights = std::vector<double>(count, 1)};
  std::vector<Column>& columns = sample.features.columns;
  columns.resize(set.inputs);
#pragma omp parallel for
  for (int i = 0; i < set.inputs; ++i) {
    columns[i] = {.name = "x" + std::to_string(i), .numbers = draw_normals(count, key, i)};
  }
  for (size_t event = 0; event < count; ++event) add_targets(set, event, sample);
  if (set.weighted) {
    sample.weights = draw_normals(count, key, set.inputs);
    for (double& weight : sample.weights) weight = std::exp(weight);
  }
  return sample;
}

// Leading zeros keep the names sorted.
Names numbered(int count) {
  Names names;
  for (int k = 0; k < count; ++k) names.push_back(fmt::format("y{:04}", k));
  return names;
}

engine::Target target_of(const SyntheticData& set) {
  if (set.task() == engine::Task::kRegression) {
    return {engine::Task::kRegression, numbered(set.outputs)};
  }
  return {engine::Task::kClassification, {"y"}, numbered(std::max(set.outputs, 2))};
}

}  // namespace

engine::Events SyntheticData::generate() const {
  return {.target = target_of(*this),
          .train = draw_sample(*this, training, 1),
          .validation = draw_sample(*this, validation, 2)};
}

}  // namespace lockstep::bench
