// An Evaluator trains configurations that another program proposes, and stores nothing.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::studies {

class Evaluator {
 public:
  // `root` is a study, whose `space` gives what a configuration leaves out. The events stay on the
  // device, which must be used from this thread.
  Evaluator(const Node& root, const engine::DeviceChoice& choice, std::optional<OwnMetric> metric,
            bool reports_predictions, const Warn& warn);

  struct Result {
    std::vector<results::Trial> trials;
    // If they are reported, this has a row for each validation event of each trial that has not
    // failed: the columns of Model::predict, and then `trial`, `fold` and `row`.
    Table predictions;
  };

  // Each configuration is a map like `space`, with one value for each key. They train as one
  // population, and score as they would as trials of the study. A stop returns fewer trials.
  Result evaluate(std::span<const Node> configs, const kernels::StopSignal& stop, const Warn& warn);

 private:
  search::Config complete(const Node& given, const Warn& warn) const;
  Table predictions_of(int64_t trial, int fold, const engine::Predictions& predictions,
                       const engine::Decision& decision) const;

  bool reports_predictions_;
  Node space_;
  std::unique_ptr<kernels::Device> device_;
  Study study_;
  std::shared_ptr<Warn> warn_;  // This points to the current caller's handler.
  std::unique_ptr<engine::Trainer> trainer_;
};

}  // namespace lockstep::studies
