// The linear model that a network should beat: logistic or ridge regression on standard inputs.
#pragma once

#include "engine/predictions.hpp"

namespace lockstep {

// It minimises the summed loss, with weights that average 1, plus half the squared coefficients.
class LinearBaseline {
 public:
  LinearBaseline(const Target& target, const Sample& train);

  Predictions predict(const Table& features) const;

 private:
  Encoding encoding_;
  std::vector<double> coefficients_;  // [input, then the intercept][output]
};

}  // namespace lockstep
