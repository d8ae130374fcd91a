// An OwnMetric is a caller's function, which takes the place of a study's objectives.
#pragma once

#include <functional>

#include "engine/evaluation/predictions.hpp"

namespace lockstep::studies {

struct Study;

struct OwnMetric {
  // With Direction::kNone, it is found by comparing right predictions with wrong ones.
  engine::MetricInfo info;
  // Several threads may call it at once. It reads only the sample's targets and weights.
  std::function<double(const engine::Target&, const engine::Sample&, const engine::Predictions&)>
      measure;
  bool reads_weights = false;
  // The study's own objectives still choose the loss and the threshold.
  engine::Objectives replaced;
};

// The study must still have its events. Throws InputError if it cannot use the metric.
void use_own_metric(OwnMetric metric, Study& study);

}  // namespace lockstep::studies
