// These functions time the training of MLP populations, in the waves that a study would pack.
#pragma once

#include "engine/data/events.hpp"
#include "engine/registry.hpp"

namespace lockstep::bench {

// The events have normal inputs, and targets that are one of these functions of them.
enum class TargetFunction {
  kSign,     // The class is x0 > 0.
  kProduct,  // The class is x0 * x1 + x2 > 0, which needs a hidden layer.
  kLargest,  // The class is the index of the largest of the first `outputs` inputs.
  kSurface,  // Target k is x[k] + x[k + 1] * x[k + 2] / 2.
};

struct SyntheticData {
  TargetFunction function;
  int inputs;
  int outputs = 1;
  size_t training;
  size_t validation = 1000;
  bool weighted = false;  // The weights are log-normal.

  engine::Task task() const {
    return function == TargetFunction::kSurface ? engine::Task::kRegression
                                                : engine::Task::kClassification;
  }
  engine::Events generate() const;
};

// At least `fraction` of the networks must get below `loss` times the loss of guessing.
struct LossThreshold {
  double fraction;
  double loss;
};

// Throws std::runtime_error, naming `what`, unless the losses meet every threshold. A rate means
// nothing unless the networks learned.
void require_learning(std::string_view what, std::span<const double> losses,
                      std::span<const LossThreshold> thresholds);

// A TrainingCase is a population, its events, and the losses that it must reach.
struct TrainingCase {
  SyntheticData events;
  std::vector<search::Config> networks;
  std::vector<LossThreshold> thresholds;
  int epochs = 6;
};

struct BenchContext {
  kernels::Device& device;
  std::string precision;
  Warn warn;

  bool is_cpu() const { return !device.is_gpu(); }
  // Amounts of work are stated for a GPU, and are divided by this factor.
  size_t scale() const { return is_cpu() ? 33 : 1; }
};

// A network that fails adds its time, but no work.
struct Timing {
  std::string device;
  double seconds = 0;
  double first_seconds = 0;
  double updates = 0;          // parameters x events
  double flops = 0;            // Only the matrix products count.
  std::vector<double> losses;  // Each is a network's loss relative to guessing.

  double gcups() const { return updates / seconds / 1e9; }
  double gflops() const { return flops / seconds / 1e9; }
};

double median(std::vector<double> values);
// Counts the operations of a gradient's matrix products. The widths include inputs and outputs.
double flops_per_event(const search::Layers& widths);
// Packs the candidates into waves as a study would, and calls `run` on each.
void for_each_wave(engine::Trainer& trainer, std::span<const engine::Candidate> candidates,
                   const BenchContext& context,
                   const std::function<void(engine::Population&)>& run);

// Times one epoch of each case, as the median of the epochs after the first. Like time_end_to_end,
// it throws std::runtime_error, naming `what`, unless the networks learned.
Timing time_epochs(std::string_view what, std::span<const TrainingCase> cases,
                   const BenchContext& context);
// Times everything from events on the host to scores on the host. A short case is repeated and the
// fastest time counts, because the first run also loads the kernels.
Timing time_end_to_end(std::string_view what, const TrainingCase& training_case,
                       const BenchContext& context);

}  // namespace lockstep::bench
