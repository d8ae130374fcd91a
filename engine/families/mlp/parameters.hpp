// This file declares an MLP's hyperparameters, and translates them for the kernels.
#pragma once

#include "engine/families/shared_parameters.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::engine::mlp {

constexpr const char* kFamilyName = "mlp";

std::vector<search::Parameter> declare_parameters(Task task);

struct Architecture {
  search::Layers widths;  // [inputs, hidden layers..., outputs]
  std::string activation, neuron_input;

  static Architecture of(const search::Config& config, int inputs, int outputs);

  int64_t parameters() const;
  // Returns why the kernels cannot hold it, or an empty string.
  std::string network_error() const;
  // This needs network_error() to be empty.
  kernels::MlpShape shape() const;
};

// Returns kernels::kLbfgsBatch under lbfgs.
int batch_size_of(const search::Config& config);
kernels::TrainConfig make_train_config(const search::Config& config, uint64_t seed);

}  // namespace lockstep::engine::mlp
