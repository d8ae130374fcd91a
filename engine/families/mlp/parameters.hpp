// An MLP's hyperparameters, and their translation into what kernels read.
#pragma once

#include "engine/families/network_parameters.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::mlp {

constexpr const char* kFamilyName = "mlp";

std::vector<Parameter> declare_parameters(Task task);

struct Architecture {
  Layers widths;  // inputs, hidden layers, outputs
  std::string activation, neuron_input;

  static Architecture of(const Config& config, int inputs, int outputs);

  int64_t parameters() const;
  // Why kernels cannot hold it, or empty.
  std::string fault() const;
  // Needs an empty fault.
  kernels::Shape shape() const;
};

// kernels::kDescentBatch under lbfgs.
int batch_size_of(const Config& config);
kernels::Recipe make_recipe(const Config& config, uint64_t seed);

}  // namespace lockstep::mlp
