// The baseline that a network should beat is logistic or ridge regression on standardised inputs.
#pragma once

#include <cmath>

#include "engine/evaluation/predictions.hpp"

namespace lockstep::engine {

// It minimises the summed loss, with weights that average 1, plus half the squared coefficients.
class LinearBaseline {
 public:
  // The fit stops where it has got to after `seconds`.
  LinearBaseline(const Target& target, Sample train, double seconds = HUGE_VAL);

  Predictions predict(const Table& features) const;

 private:
  Encoding encoding_;
  std::vector<double> coefficients_;  // [input, then the intercept][output]
};

}  // namespace lockstep::engine
