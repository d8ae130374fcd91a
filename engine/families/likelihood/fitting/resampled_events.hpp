// Toys of events with unequal weights. The model does not say how the weights are distributed over
// the observables, so these draw from the data: each event comes a Poisson number of times, whose
// mean is the ratio of the density at the truth to that at the fit.
#pragma once

#include "engine/families/likelihood/fitting/fitter.hpp"

namespace lockstep::likelihood {

class ResampledEvents {
 public:
  // As kernels::FitEvents has them, on the host.
  struct Columns {
    std::vector<double> cells;
    int count;
  };

  // Throws InputError if the truth needs many events where the data have few.
  ResampledEvents(const Fitter& fitter, const Point& fitted, const Point& truth);

  Columns draw(uint64_t seed, uint32_t toy) const;
  // Each event once, with its weight times its mean number.
  Columns expected() const;

 private:
  Columns select(std::span<const int> rows) const;

  const kernels::Formula& formula_;
  Columns data_;
  std::vector<double> means_;
};

}  // namespace lockstep::likelihood
