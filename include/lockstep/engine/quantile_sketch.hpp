// A QuantileSketch estimates the quantiles of a stream of weighted values, in bounded memory.
//
// A full buffer is sorted and thinned to kPoints of equal weight. Two such summaries of one level
// are merged and thinned into one of the next, like the digits of a binary counter. Each thinning
// moves a rank by at most half a point's weight, so whatever the order of the values, the error of
// the CDF is at most the number of levels over 2 kPoints: 0.32% for 100 million values.
#pragma once

#include "engine/preprocessing/quantile_table.hpp"

namespace lockstep::engine {

class QuantileSketch {
 public:
  static constexpr size_t kBuffered = 1 << 15;  // Fewer values than this are kept exactly.
  static constexpr size_t kPoints = 2048;

  // Without weights, each value has a weight of 1.
  static QuantileSketch of(std::span<const double> values, std::span<const double> weights = {});
  // This sketch keeps every value, and so takes memory in proportion to their number.
  static QuantileSketch exact(std::span<const double> values, std::span<const double> weights = {});

  // Leaves out NaN. Throws InputError unless the weight is finite and not negative.
  void add(double value, double weight = 1);
  void merge(const QuantileSketch& other);

  bool empty() const { return low_ > high_; }
  size_t points() const;
  // The table runs from the minimum to the maximum. Throws InputError if the sketch is empty.
  QuantileTable table() const;

 private:
  struct Point {
    double value, weight;
  };
  using Points = std::vector<Point>;

  static void sort(Points& points);
  static Points thinned(const Points& sorted);
  void carry(Points summary, size_t level);
  void add_all(std::span<const double> values, std::span<const double> weights);

  bool is_exact_ = false;
  Points buffer_;
  std::vector<Points> levels_;
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
};

}  // namespace lockstep::engine

namespace lockstep {
using engine::QuantileSketch;
using engine::QuantileTable;
}  // namespace lockstep
