// A ToyStudy draws and fits pseudo-experiments on the device, in batches that fit its memory.
#pragma once

#include "engine/evaluation/histogram.hpp"
#include "engine/families/likelihood/fitting/fitter.hpp"
#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::engine::likelihood {

// The model does not say how unequal weights are distributed over the observables, so toys with
// such weights are drawn from the data. Each event comes a Poisson number of times, whose mean is
// the ratio of the density at the truth to that at the fit.
class ResampledEvents {
 public:
  // The columns are on the host, laid out as in kernels::LikelihoodEvents.
  struct Columns {
    std::vector<double> cells;
    int count;
  };

  // Throws InputError if the truth needs many events where the data have few.
  ResampledEvents(const Fitter& fitter, const Point& fitted, const Point& truth);

  Columns draw(uint64_t seed, uint32_t toy) const;
  // Returns each event once, with its weight times its mean number.
  Columns expected() const;

 private:
  Columns select(std::span<const int> rows) const;

  const kernels::Formula& formula_;
  Columns data_;
  std::vector<double> means_;
};

constexpr Extent kPullRange{-5, 5};
constexpr size_t kPullBins = 40;

class ToyStudy {
 public:
  // Fits start at the truth, with the curvature of the data's minimum. Throws InputError if no
  // events can be drawn there.
  ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed);

  bool is_over() const { return drawn_ == count_; }
  void run_batch();
  // Returns each parameter's bias, pulls and coverage, over the toys that gave errors.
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
  Experiment make_experiment(uint32_t toy, size_t events) const;
  size_t max_cells() const;
  // These two give the next batch, with its events on the device.
  std::vector<Experiment> simulate();
  std::vector<Experiment> resample();
  void record(const Minimum& minimum);

  Fitter& fitter_;
  Point truth_;
  Point centres_;  // The constraints' means are drawn around these.
  std::shared_ptr<const Matrix> metric_;
  int count_;
  uint64_t seed_;
  double expected_events_ = 0;
  std::unique_ptr<kernels::ToySource> source_;
  std::optional<ResampledEvents> resampled_;  // It replaces source_ if the weights are unequal.
  kernels::GrowableBuffer columns_;
  int drawn_ = 0;
  int recorded_ = 0;
  int at_limits_ = 0;
  std::vector<Sums> sums_;
};

}  // namespace lockstep::engine::likelihood
