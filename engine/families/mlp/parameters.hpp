// This file declares an MLP's hyperparameters, and translates them for the kernels.
#pragma once

#include "engine/families/shared_parameters.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::engine::mlp {

constexpr double kPlaning = 0.5;  // This is the default strength.

constexpr const char* kFamilyName = "mlp";

std::vector<search::Parameter> declare_parameters(Task task);

// These are the sizes of a kernels::MlpEmbedding.
struct Embedding {
  InputLayout layout;
  int frequencies;  // Each continuous number has so many.
  int width;        // Each level of a category has a vector of this size.

  int64_t periodic() const { return std::ssize(layout.continuous) * frequencies; }
  int64_t outputs() const;
  // Returns the sizes of the gains, the frequencies, the phases and the table.
  std::array<int64_t, 4> array_sizes() const;
};

struct Architecture {
  search::Layers widths;  // [the first layer's inputs, hidden layers..., outputs]
  std::string activation, neuron_input;
  std::optional<Embedding> embedding;

  static Architecture of(const search::Config& config, const InputLayout& layout, int outputs);

  int64_t parameters() const;
  // Returns why the kernels cannot hold it, or an empty string.
  std::string network_error() const;
  // This needs network_error() to be empty. The shape points into this object.
  kernels::MlpShape shape() const;
};

// Returns why the configuration cannot train this network, or an empty string.
std::string training_error(const search::Config& config, const Architecture& architecture);

// Returns kernels::kLbfgsBatch under lbfgs.
int batch_size_of(const search::Config& config);
kernels::TrainConfig make_train_config(const search::Config& config, uint64_t seed);

}  // namespace lockstep::engine::mlp
