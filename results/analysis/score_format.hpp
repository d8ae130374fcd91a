// A ScoreFormat prints a final model's scores with only the digits that its test events support.
#pragma once

#include "results/final_evaluation.hpp"

namespace lockstep::results {

class ScoreFormat {
 public:
  ScoreFormat() = default;
  // `interval` belongs to the test metric called `interval_metric`.
  ScoreFormat(engine::Metrics test, std::string interval_metric,
              const std::optional<Interval>& interval);
  ScoreFormat(const ModelScores& scores, std::string objective)
      : ScoreFormat(scores.test, std::move(objective), scores.interval) {}

  // Formats a validation or test value. The metric with the interval is rounded by the Particle
  // Data Group's rule. Other test metrics get as many significant digits, and at least three. Cuts,
  // and metrics that were not tested, keep all their digits.
  std::string of(std::string_view metric, double value) const;
  std::string of(std::string_view metric, const engine::Metrics& metrics) const {
    return of(metric, engine::value_of(metrics, metric));
  }
  // Returns words such as "0.912 to 0.935", or says why there is no interval.
  std::string interval() const;

 private:
  engine::Metrics test_;
  std::string interval_metric_;
  std::optional<Interval> interval_;
  int exponent_ = 0;  // The last digit of the metric with the interval has this power of ten.
  int digits_ = 3;
};

}  // namespace lockstep::results
