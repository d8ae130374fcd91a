// Planing reweights the signal and the background to one distribution of a column (Chang et al.,
// 2018). A network then gains nothing from learning that column, and learns the others instead.
#pragma once

#include "engine/data/events.hpp"

namespace lockstep::engine {

class Planing {
 public:
  // The column is the spectator of Target::independent_of. A `strength` of 1 makes the two
  // distributions equal, and one of 0 changes nothing. Each side keeps its total weight.
  Planing(const Target& target, const Sample& train, double strength);

  void apply(Sample& sample) const;

 private:
  // Missing values have the last bin.
  size_t bin_of(double value) const;
  size_t side_of(double label) const { return label == signal_ ? 1 : 0; }

  std::string column_;
  int signal_;
  std::vector<double> edges_;
  std::array<std::vector<double>, 2> factors_;  // [background, signal][bin]
};

}  // namespace lockstep::engine
