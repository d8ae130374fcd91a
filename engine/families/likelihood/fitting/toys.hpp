// Pseudo-experiments: drawn and fitted on the device, in batches that fit its memory.
#pragma once

#include "engine/evaluation/histogram.hpp"
#include "engine/families/likelihood/fitting/hesse.hpp"
#include "engine/families/likelihood/fitting/resampled_events.hpp"

namespace lockstep::likelihood {

constexpr Extent kPullRange{-5, 5};
constexpr size_t kPullBins = 40;

class ToyStudy {
 public:
  // Fits start at the truth, with the curvature of the data's minimum. Throws InputError if no
  // events can be drawn there.
  ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed);

  bool is_over() const { return drawn_ == count_; }
  void run_batch();
  // Each parameter's bias, pulls and coverage, over the toys that gave errors.
  Json summary() const;

 private:
  struct Sums {
    double offsets = 0;
    double squared_offsets = 0;
    double pulls = 0;
    double squared_pulls = 0;
    double covered = 0;
    Histogram counts{kPullRange, kPullBins};
  };

  void start_resampling(const Point& fitted);
  Experiment outline(uint32_t toy, size_t events) const;
  size_t room() const;
  // These two give the next batch, with its events on the device.
  std::vector<Experiment> simulate();
  std::vector<Experiment> resample();
  void record(const Minimum& minimum);

  Fitter& fitter_;
  Point truth_;
  Point centres_;  // around which those of the constraints are drawn
  std::shared_ptr<const Matrix> metric_;
  int count_;
  uint64_t seed_;
  double expected_events_ = 0;
  std::unique_ptr<kernels::ToySource> source_;
  std::optional<ResampledEvents> resampled_;  // in its place, if the weights are unequal
  kernels::GrowingMemory columns_;
  int drawn_ = 0;
  int recorded_ = 0;
  int at_limits_ = 0;
  std::vector<Sums> sums_;
};

}  // namespace lockstep::likelihood
