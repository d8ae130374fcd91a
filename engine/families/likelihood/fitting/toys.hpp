// A ToyStudy fits pseudo-experiments, and finds the bias, pulls and coverage of the estimates.
#pragma once

#include "engine/evaluation/histogram.hpp"
#include "engine/families/likelihood/fitting/toy_fits.hpp"

namespace lockstep::engine::likelihood {

constexpr Extent kPullRange{-5, 5};
constexpr size_t kPullBins = 40;

class ToyStudy {
 public:
  // Fits start at the truth, with the curvature of the data's minimum. Throws InputError if no
  // events can be drawn there.
  ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed);

  bool is_over() const { return fits_.is_over(); }
  void run_batch();
  // Returns each parameter's bias, pulls and coverage, over the toys that gave errors.
  Json summary() const;
  // Returns the NLL, estimates and errors of those toys, up to a limit on its size.
  const Table& table() const { return table_; }

 private:
  struct Sums {
    double offsets = 0;
    double squared_offsets = 0;
    double pulls = 0;
    double squared_pulls = 0;
    double covered = 0;
    Histogram counts{kPullRange, kPullBins};
  };

  void record(std::span<const double> row);

  Fitter& fitter_;
  ToyFits fits_;
  int recorded_ = 0;
  int at_limits_ = 0;
  std::vector<Sums> sums_;
  Table table_;
};

}  // namespace lockstep::engine::likelihood
