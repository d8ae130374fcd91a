// This file tests whether a fitted model describes its events.
#pragma once

#include "engine/families/likelihood/definition/host_density.hpp"

namespace lockstep::engine::likelihood {

// This is Pearson's test of one observable in one channel, in bins of equal expected weight.
struct Goodness {
  int channel, observable;
  double chi_squared;
  int bins;
  double p_value;
};

// `unit` is the events' typical weight, or 1 if their weights are counts. A channel of very few
// events has no test.
std::vector<Goodness> goodness_of_fit(const Description& description, const HostDensity& density,
                                      const EventColumns& events, double unit, bool has_counts);

}  // namespace lockstep::engine::likelihood
