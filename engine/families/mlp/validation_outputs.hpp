// ValidationOutputs are a network's outputs for the validation events, at its best epoch.
#pragma once

#include "engine/families/mlp/device_dataset.hpp"

namespace lockstep::engine::mlp {

class ValidationOutputs {
 public:
  // Only the constructor uses the device. A snapshot has no outputs: unless the job has kept them,
  // the host computes them again.
  ValidationOutputs(kernels::Device& device, const DeviceDataset& dataset,
                    const kernels::MlpJob& job, bool are_kept);

  // These are the fields of an Evaluation.
  std::vector<float> held_out() const;
  Predictions predictions() const;

 private:
  const DeviceDataset& dataset_;
  // They are as scoring leaves them: a logit, log probabilities, or targets in scaled units.
  std::vector<float> outputs_;
};

}  // namespace lockstep::engine::mlp
