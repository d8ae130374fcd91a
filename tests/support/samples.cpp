#include "tests/support/samples.hpp"

#include "engine/data/encoding.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "search/space/space.hpp"

namespace lockstep::test {
namespace {

engine::Sample make_sample(const Problem& problem, size_t count, search::Random& random) {
  engine::Sample sample;
  std::vector<Column>& x = sample.features.columns;
  for (int i = 0; i < problem.inputs; ++i) x.push_back({.name = fmt::format("x{}", i)});
  for (size_t e = 0; e < count; ++e) {
    const size_t label = problem.classes == 0 ? 0 : e % problem.classes;
    for (size_t i = 0; i < x.size(); ++i) {
      x[i].numbers.push_back(random.normal() + std::sin(static_cast<double>(2 * label * (i + 1))));
    }
    if (problem.classes > 0) sample.targets.push_back(static_cast<double>(label));
    for (int k = 0; k < problem.targets && problem.classes == 0; ++k) {
      const double signal = x.front().numbers[e] + std::sin(x[k % x.size()].numbers[e]);
      const double value = (k + 1) * (signal + 0.1 * random.normal());
      const double amount = std::floor(std::pow(std::max(value / (k + 1) + 1, 0.0), 2));
      sample.targets.push_back(problem.regression.is_positive ? (k + 1) * amount : 100 + value);
    }
    sample.weights.push_back(e % 23 == 22 ? -0.25 : 0.5 + 2 * random.uniform());
  }
  for (const int levels : problem.levels) {
    Column column{.name = fmt::format("c{}", x.size()), .is_text = true};
    for (int level = 0; level < levels; ++level) column.levels.push_back(fmt::format("k{}", level));
    for (size_t e = 0; e < count; ++e) {
      column.codes.push_back(e % 13 == 12 ? Column::kMissing
                                          : static_cast<int>(random.below(levels)));
    }
    x.push_back(std::move(column));
  }
  sample.weights[0] *= problem.first_weight;
  return sample;
}

}  // namespace

engine::Events make_events(const Problem& problem) {
  engine::Target target{.task = problem.classes == 0 ? engine::Task::kRegression
                                                     : engine::Task::kClassification};
  for (int k = 0; k < problem.targets; ++k) target.columns.push_back(fmt::format("y{}", k));
  for (int k = 0; k < problem.classes; ++k) target.classes.push_back(fmt::format("c{:02}", k));
  target.regression = problem.regression;
  search::Random random(kSeed, kernels::Stream::kToy);
  return {target, make_sample(problem, problem.train, random),
          make_sample(problem, problem.validation, random)};
}

search::Config mlp_config(const std::vector<search::Config::Entry>& changes, engine::Task task) {
  search::Space space(engine::mlp::declare_parameters(task));
  space.set("epochs", search::make_choices({2}));
  space.set("batch_size", search::make_choices({32}));
  for (const auto& [name, value] : changes) space.set(name, search::make_choices({value}));
  return space.first();
}

MlpState::MlpState(engine::Snapshot snapshot, const search::Config& config,
                   const engine::Events& events)
    : snapshot_(std::move(snapshot)) {
  const engine::Encoding encoding =
      engine::Encoding::fit(events.target, events.train, engine::preprocessing_of(config));
  const auto architecture =
      engine::mlp::Architecture::of(config, encoding.preprocessing.layout(), encoding.outputs());
  shape_ = architecture.shape();
  shape_.embedding.continuous = nullptr;
}

float& MlpState::at(Array array, int layer, int input, int unit) {
  const kernels::MlpLayer& layout = shape_.layers[layer];
  return whole(array)[layout.offset + input * layout.stride() + unit];
}

std::span<float> MlpState::whole(Array array) {
  auto* first = reinterpret_cast<float*>(&snapshot_.at(sizeof(kernels::MlpProgress)));
  return {kernels::row_of(first, array, shape_.size()), static_cast<size_t>(shape_.size())};
}

}  // namespace lockstep::test
