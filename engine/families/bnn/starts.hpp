// This file chooses where a Bayesian network's chains start. Starts are [chain][dimension].
#pragma once

#include "engine/families/bnn/model.hpp"

namespace lockstep::engine::bnn {

std::vector<double> random_starts(const kernels::BnnPosterior& posterior, kernels::Key key,
                                  int chains);

// The new chains start from the sample's last draws, and then from earlier ones, under its tuning.
hmc::Chains continue_chains(const NetworkSample& sample, kernels::Key key, int chains);

// Trains an MLP for each chain, on the training events alone.
class MlpStarts {
 public:
  MlpStarts(const Events& events, kernels::Device& device, const TrainerOptions& options);

  // A chain whose MLP fails keeps the start that it has.
  void improve(const search::Config& config, int seed, const kernels::BnnPosterior& posterior,
               std::span<double> starts);

 private:
  Task task_;
  size_t events_;
  bool is_rebalanced_;  // It is set if the posterior has the logit shifts of an MLP.
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace lockstep::engine::bnn
