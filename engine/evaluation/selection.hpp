// A Selection is a classification seen as two classes: its signal, and all backgrounds together.
#pragma once

#include "engine/evaluation/predictions.hpp"

namespace lockstep::engine {

struct Selection {
  Target target;
  Sample labels;  // They have the spectators. Each background has the weight of its yield, if any.
  Predictions predictions;

  // The target must have a signal.
  static Selection of(const Target& target, const Sample& sample, const Predictions& predictions);

  bool is_signal(size_t event) const { return labels.targets[event] == target.signal; }
  double probability(size_t event) const { return predictions.values[2 * event + target.signal]; }
  // Returns the events by falling probability of signal.
  std::vector<size_t> order() const;
  // Returns the tightest cut on that probability that keeps this fraction of one side's weight.
  double cut_keeping(double fraction, bool of_signal) const;
  // Returns a cut between the first `kept` events of order() and the others.
  double cut_after(std::span<const size_t> order, size_t kept) const;
};

}  // namespace lockstep::engine
