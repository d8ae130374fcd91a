// Times populations through the engine, in the waves that a study would pack.
#pragma once

#include "tools/bench/event_sets.hpp"
#include "tools/bench/learning.hpp"

namespace lockstep::bench {

// Networks, the events that they train on, and how well they must learn.
struct Exercise {
  EventSet events;
  std::vector<Config> networks;
  std::vector<Bar> bars;
  int epochs = 6;
};

// Where and how to train.
struct Rig {
  kernels::Device& device;
  std::string precision;
  Warn warn;

  bool is_cpu() const { return !device.is_gpu(); }
  // Amounts of work are stated for a GPU, and a CPU gets this many times less.
  size_t scale() const { return is_cpu() ? 33 : 1; }
};

// A network that fails adds its time, but no work.
struct Timing {
  std::string device;
  double seconds = 0;
  double first_seconds = 0;
  double updates = 0;          // weights and biases x events
  double flops = 0;            // of the matrix products that those need
  std::vector<double> losses;  // see relative_loss

  double gcups() const { return updates / seconds / 1e9; }
  double gflops() const { return flops / seconds / 1e9; }
  double median_loss() const;
};

double median(std::vector<double> values);
// Of the matrix products in a gradient. The widths include the inputs and the outputs.
double flops_per_event(const Layers& widths);
// Packs the candidates as a study would.
void for_each_wave(Trainer& trainer, std::span<const Candidate> candidates, const Rig& rig,
                   const std::function<void(Population&)>& run);

// Both throw std::runtime_error, naming `what`, unless the networks learned.

// One epoch of each exercise: the median of those after the first.
Timing time_epochs(std::string_view what, std::span<const Exercise> exercises, const Rig& rig);
// Everything from events on the host to scores on the host. A short exercise is repeated, and the
// fastest time counts, because the first also loads the kernels.
Timing time_whole(std::string_view what, const Exercise& exercise, const Rig& rig);

}  // namespace lockstep::bench
