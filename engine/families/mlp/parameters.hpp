// This file declares an MLP's hyperparameters, and translates them for the kernels.
#pragma once

#include "engine/families/shared_parameters.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::mlp {

constexpr const char* kFamilyName = "mlp";

std::vector<Parameter> declare_parameters(Task task);

struct Architecture {
  Layers widths;  // [inputs, hidden layers..., outputs]
  std::string activation, neuron_input;

  static Architecture of(const Config& config, int inputs, int outputs);

  int64_t parameters() const;
  // Returns why the kernels cannot hold it, or an empty string.
  std::string network_error() const;
  // This needs network_error() to be empty.
  kernels::MlpShape shape() const;
};

// Returns kernels::kLbfgsBatch under lbfgs.
int batch_size_of(const Config& config);
kernels::TrainConfig make_train_config(const Config& config, uint64_t seed);

}  // namespace lockstep::mlp
