// LengthTrials tries shorter trajectories in turn, and finds the length that is most efficient.
#pragma once

#include "base/archive.hpp"
#include "engine/hmc/segments.hpp"
#include "engine/hmc/settings.hpp"

namespace lockstep::engine::hmc {

class LengthTrials {
 public:
  // Each length is a third of the one before.
  static constexpr int kLengths = 6;

  LengthTrials(Efficiency efficiency, ProbeSet probes, int chains);

  // Returns the mean number of steps of the next transition.
  double next(double longest) const { return steps_at(transitions_ % kLengths, longest); }
  // Takes that transition of each chain.
  void add(std::span<const ChainSegment> segments);
  double best(double longest) const;
  void serialise(Archive& archive);

 private:
  // A series is one probe, or the log density, of one chain.
  struct Series {
    double latest = 0, mean = 0, squares = 0;
  };

  static double steps_at(int length, double longest);
  double efficiency_at(int length) const;

  Efficiency efficiency_;
  ProbeSet probes_;
  int transitions_ = 0;
  std::vector<Series> series_;  // [chain][probe, and then the log density]
  // These are sums for each length: of the transitions, their steps, and their squared jumps.
  std::vector<double> counts_, steps_, jumps_;
  std::vector<double> changes_;  // [length][probe] These sum the series' squared changes.
};

}  // namespace lockstep::engine::hmc
