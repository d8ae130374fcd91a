// ValidationOutputs are a network's outputs for the validation events, at its best epoch.
#pragma once

#include "engine/families/mlp/device_dataset.hpp"

namespace lockstep::engine::mlp {

class ValidationOutputs {
 public:
  // A snapshot has no outputs. Unless the job has kept them, the host computes them again.
  ValidationOutputs(kernels::Device& device, const DeviceDataset& dataset,
                    const kernels::MlpJob& job, bool are_kept);

  // These are the fields of an Evaluation.
  std::vector<float> held_out() const;
  Predictions predictions() const;

 private:
  std::vector<float> download(const float* from, size_t count) const;

  kernels::Device& device_;
  const DeviceDataset& dataset_;
  // They are as scoring leaves them: a logit, log probabilities, or targets in scaled units.
  std::vector<float> outputs_;
};

}  // namespace lockstep::engine::mlp
