// A TestStatistic compares values of a parameter that cannot be negative, by their profile
// likelihood (Cowan, Cranmer, Gross and Vitells, Eur. Phys. J. C 71, 1554).
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::engine::likelihood {

class TestStatistic {
 public:
  // A fit has the parameter at this value, or else free from 0 upwards.
  struct Request {
    const Experiment* experiment;
    std::optional<double> value;
  };

  // `unit` is twice the rise of the NLL over one standard deviation. The first two must outlive it.
  // Throws InputError if the data have no likelihood with the parameter at 0.
  TestStatistic(Fitter& fitter, const Minimum& minimum, size_t parameter, double unit);

  Fitter& fitter() const { return fitter_; }
  const Minimum& minimum() const { return minimum_; }
  size_t parameter() const { return parameter_; }
  double unit() const { return unit_; }
  // These parameters change nothing where the tested one is 0, and so stay at their estimates.
  const std::vector<size_t>& held() const { return held_; }
  // These two are fits to the data: with the parameter free, and at 0.
  const Fit& best() const { return best_; }
  const Fit& null() const { return null_; }

  // The fits start at `start` or, without one, between the data's two.
  std::vector<Fit> fit(std::span<const Request> requests, const Point* start = nullptr) const;
  // Returns q0, for a fit at 0 and a free one.
  double for_discovery(const Fit& at_zero, const Fit& free) const;
  // Returns q-tilde, which is 0 if the free fit lies above the fixed one.
  double for_limit(const Fit& fixed, const Fit& free) const;

 private:
  Fitter& fitter_;
  const Minimum& minimum_;
  size_t parameter_;
  double unit_;
  std::vector<size_t> held_;
  std::shared_ptr<const Matrix> free_metric_, fixed_metric_;
  Fit best_, null_;
};

// A limit is expected at these standard deviations of the background's fluctuations.
constexpr std::array<int, 5> kBands{-2, -1, 0, 1, 2};
// The values are for each band, and then for the data.
using ByBand = std::array<double, kBands.size() + 1>;

struct UpperLimit {
  ByBand limits;  // One that was not found is NaN.
  std::vector<double> values;
  std::vector<ByBand> cls;  // This is CLs at each of the values.
};

}  // namespace lockstep::engine::likelihood
