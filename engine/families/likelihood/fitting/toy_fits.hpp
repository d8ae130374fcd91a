// ToyFits draw and fit the toys of one hypothesis, on this device and on any others.
#pragma once

#include "engine/families/likelihood/fitting/test_statistic.hpp"
#include "engine/families/likelihood/fitting/toy_generator.hpp"

namespace lockstep::engine::likelihood {

// Each toy gives a row of numbers, which are NaN if its fits failed. For a test, the row is the
// statistic at each tested value, where 0 tests for a discovery. Otherwise it is the NLL, 1 if a
// parameter is at a limit, and then each estimate with its error.
class ToyFits {
 public:
  struct Hypothesis {
    Point truth;
    uint64_t seed = 0;
    std::vector<double> tested;  // This is empty without a statistic.
  };

  // All three must outlive it. Throws InputError if no events can be drawn at the truth.
  ToyFits(Fitter& fitter, const Minimum& minimum, const TestStatistic* statistic,
          Hypothesis hypothesis, int count);
  // This is FinalFitter::fit_toys.
  static std::vector<double> answer(Fitter& fitter, const RangeRequest& request);

  const Point& truth() const { return generator_.truth(); }
  int count() const { return count_; }
  size_t row_size() const;
  bool is_over() const { return done_ == count_; }
  // Returns the next toys' rows, which do not depend on the number of devices.
  std::vector<double> next_rows();

 private:
  std::vector<double> rows_of(int first, int end);
  void add_estimates(std::span<const Experiment> toys, std::vector<double>& rows) const;
  void add_statistics(std::span<const Experiment> toys, std::vector<double>& rows) const;

  Fitter& fitter_;
  const TestStatistic* statistic_;
  Hypothesis hypothesis_;
  ToyGenerator generator_;
  std::shared_ptr<const Matrix> metric_;
  int count_;
  int done_ = 0;
};

}  // namespace lockstep::engine::likelihood
