// A ToyGenerator draws pseudo-experiments on the device, in batches that fit its memory.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::engine::likelihood {

// The model does not say how unequal weights are distributed over the observables, so toys with
// such weights are drawn from the data. Each event comes a Poisson number of times, whose mean is
// the ratio of the density at the truth to that at the fit.
class ResampledEvents {
 public:
  static bool are_needed(const Fitter& fitter) {
    return fitter.corrects_errors() && !fitter.event_counts().has_equal_weights();
  }

  // Throws InputError if the truth needs many events where the data have few.
  ResampledEvents(const Fitter& fitter, const Point& fitted, const Point& truth);

  EventColumns draw(uint64_t seed, uint32_t toy) const;
  // Returns each event once, with its weight times its mean number.
  EventColumns expected() const;

 private:
  const kernels::Formula& formula_;
  EventColumns data_;
  std::vector<double> means_;
};

class ToyGenerator {
 public:
  // Throws InputError if no events can be drawn at the truth.
  ToyGenerator(Fitter& fitter, const Minimum& fitted, Point truth, uint64_t seed);

  const Point& truth() const { return truth_; }
  // Returns about how many toys fit in one batch.
  int batch_size() const;
  // The next batches hold these toys. A toy follows from its number.
  void begin(int first, int end) {
    drawn_ = first;
    count_ = end;
  }
  bool is_over() const { return drawn_ == count_; }
  // The events stay on the device until the next call.
  std::vector<Experiment> next_batch() { return resampled_ ? resample() : simulate(); }

 private:
  void start_resampling(const Minimum& minimum);
  Experiment make_experiment(uint32_t toy, size_t events) const;
  size_t max_cells() const;
  std::vector<Experiment> simulate();
  std::vector<Experiment> resample();

  Fitter& fitter_;
  Point truth_;
  Point centres_;  // The constraints' means are drawn around these.
  int count_ = 0;
  uint64_t seed_;
  double expected_events_ = 0;
  std::shared_ptr<const kernels::ToySource> source_;
  std::optional<ResampledEvents> resampled_;  // It replaces source_ if the weights are unequal.
  kernels::GrowableBuffer columns_;
  int drawn_ = 0;
};

}  // namespace lockstep::engine::likelihood
