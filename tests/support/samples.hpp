// These helpers make small events and configurations for tests of the engine.
#pragma once

#include "engine/registry.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::test {

constexpr uint64_t kSeed = 7;

struct Problem {
  int inputs = 5;
  int classes = 2;  // A regression has 0.
  int targets = 1;
  size_t train = 77;
  size_t validation = 101;
  double first_weight = 1;  // It multiplies the first event's weight.
  std::vector<int> levels;  // After the numbers comes a text column with each number of levels.
  engine::RegressionGoal regression;  // A positive one has skewed targets, of which some are 0.
};

// The targets follow from the inputs with some noise. Weights are uneven, and a few are negative.
engine::Events make_events(const Problem& problem);

// Returns the defaults, with two epochs in batches of 32, and then these changes.
search::Config mlp_config(const std::vector<search::Config::Entry>& changes = {},
                          engine::Task task = engine::Task::kClassification);

// An MlpState takes an MLP's snapshot apart.
class MlpState {
 public:
  enum Array { kWeights, kFirstMoments, kSecondMoments, kBestWeights, kAverage };

  MlpState(engine::Snapshot snapshot, const search::Config& config, const engine::Events& events);

  const engine::Snapshot& snapshot() const { return snapshot_; }
  const kernels::MlpShape& shape() const { return shape_; }
  // The row after the last input holds the biases.
  float& at(Array array, int layer, int input, int unit);
  std::span<float> whole(Array array);

 private:
  engine::Snapshot snapshot_;
  kernels::MlpShape shape_;
};

}  // namespace lockstep::test
