// ToyTests find a test statistic's distributions from pseudo-experiments, and from them a p-value
// or CLs limits.
#pragma once

#include "engine/families/likelihood/fitting/toy_fits.hpp"

namespace lockstep::engine::likelihood {

class ToyTests {
 public:
  // It draws `count` toys of the background, and as many with the parameter at each of the values.
  // Without values it tests for a discovery. Throws InputError if the events have unequal weights.
  ToyTests(const TestStatistic& statistic, std::vector<double> values, int count, uint64_t seed);

  // Returns the values to try, around the limits of the asymptotic formulae.
  static std::vector<double> values_around(const ByBand& limits, double error);

  bool is_over() const { return hypothesis_ > values_.size(); }
  // Throws InputError if no events can be drawn.
  void run_batch();

  // These need tests that are over. Toys whose fits did not converge are left out.
  int failed() const { return failed_; }
  size_t background_toys() const { return background_.front().size(); }
  size_t as_high_as_observed() const;
  UpperLimit limit(double level) const;

 private:
  const TestStatistic& statistic_;
  std::vector<double> values_;
  std::vector<Fit> on_data_;  // These are the fits at the values.
  int count_;
  uint64_t seed_;
  size_t hypothesis_ = 0;  // It is 0 for the background, and then counts the values.
  std::unique_ptr<ToyFits> fits_;
  std::vector<std::vector<double>> background_, signal_;  // [value][toy]
  int failed_ = 0;
};

}  // namespace lockstep::engine::likelihood
