// A Histogram holds weighted counts in equal bins, for plots.
#pragma once

#include "engine/evaluation/plot.hpp"

namespace lockstep::engine {

// Returns a non-empty range that leaves out this fraction of the finite values at each end.
Extent central_range(std::vector<double> values, double tail);

class Histogram {
 public:
  Histogram(Extent range, size_t bins) : range_(range), sums_(bins), squares_(bins) {}

  // A value outside the range counts only towards the total, and NaN not at all.
  void add(double value, double weight = 1);

  size_t bins() const { return sums_.size(); }
  // Returns a position in a bin, whose lower edge is at the fraction 0 and upper edge at 1.
  double at(size_t bin, double fraction = 0.5) const;
  double width() const { return (range_.high - range_.low) / static_cast<double>(bins()); }
  double sum(size_t bin) const { return sums_[bin]; }
  double variance(size_t bin) const { return squares_[bin]; }
  double total() const { return total_; }
  // Returns a density, whose integral would be 1 with the values outside the range.
  Histogram normalised() const;
  std::vector<double> errors() const;

  Series outline(std::string name) const;
  // The points have error bars.
  Series points(std::string name) const;

 private:
  Extent range_;
  std::vector<double> sums_, squares_;
  double total_ = 0;
};

}  // namespace lockstep::engine
