// An Evaluator trains configurations that another program proposes, and stores nothing.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::studies {

class Evaluator {
 public:
  // `root` is a study, whose `space` gives what a configuration leaves out. The events stay on the
  // device, which must be used from this thread.
  Evaluator(const Node& root, const engine::DeviceChoice& choice, const Warn& warn);

  // Each configuration is a map like `space`, with one value for each key. They train as one
  // population, and score as they would as trials of the study. A stop returns fewer trials.
  std::vector<results::Trial> evaluate(std::span<const Node> configs,
                                       const kernels::StopSignal& stop, const Warn& warn);

 private:
  search::Config complete(const Node& given, const Warn& warn) const;

  Node space_;
  std::unique_ptr<kernels::Device> device_;
  Study study_;
  std::shared_ptr<Warn> warn_;  // This points to the current caller's handler.
  std::unique_ptr<engine::Trainer> trainer_;
};

}  // namespace lockstep::studies
