// A final model's scores as text, with only the digits that its test events support.
#pragma once

#include "results/final_evaluation.hpp"

namespace lockstep {

class ScoreFigures {
 public:
  ScoreFigures() = default;
  // `interval` is that of the test metric called `measured`.
  ScoreFigures(Metrics test, std::string measured, const std::optional<Interval>& interval);
  ScoreFigures(const Verdict& verdict, std::string objective)
      : ScoreFigures(verdict.test, std::move(objective), verdict.interval) {}

  // A validation or test value. The measured metric ends where the Particle Data Group's rule ends
  // its error. Other test metrics get as many significant digits, and at least three. Cuts, and
  // what was not tested, keep all of theirs.
  std::string of(std::string_view metric, double value) const;
  std::string of(std::string_view metric, const Metrics& metrics) const {
    return of(metric, value_of(metrics, metric));
  }
  // Such as "0.912 to 0.935", or why there is none.
  std::string interval() const;

 private:
  Metrics test_;
  std::string measured_;
  std::optional<Interval> interval_;
  int place_ = 0;  // the power of ten of the measured metric's last digit
  int digits_ = 3;
};

}  // namespace lockstep
