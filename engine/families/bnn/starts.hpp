// This file chooses where a Bayesian network's chains start. Starts are [chain][dimension].
#pragma once

#include "engine/families/bnn/model.hpp"

namespace lockstep::engine::bnn {

constexpr int64_t kMaxStartEpochs = 300;  // No more are chosen unless the user asks.
constexpr double kGradientsPerEpoch = 3;  // An MLP's epoch takes as long as so many gradients.
constexpr double kTensorCoreGradientsPerEpoch = 25;

int64_t default_start_epochs(size_t events, Edition edition = kLatestEdition);

std::vector<double> random_starts(const kernels::BnnPosterior& posterior, kernels::Key key,
                                  int chains);

// The new chains start from the sample's last draws, and then from earlier ones, under its tuning.
hmc::Chains continue_chains(const NetworkSample& sample, kernels::Key key, int chains);

// Trains an MLP for each chain, on the training events alone.
class MlpStarts {
 public:
  MlpStarts(const Events& events, kernels::Device& device, const TrainerOptions& options);

  struct Request {
    const Candidate* candidate;
    kernels::BnnPosterior posterior;
    std::vector<double> starts;
  };

  // All requests' MLPs train together. A chain whose MLP fails keeps the start that it has.
  void improve(std::span<Request* const> requests);

 private:
  search::Config mlp_config(const search::Config& config) const;
  void take(const NetworkGroup& network, double train_loss, const kernels::BnnPosterior& posterior,
            std::span<double> start) const;

  Edition edition_;
  Task task_;
  size_t events_;
  bool is_rebalanced_;  // It is set if the posterior has the logit shifts of an MLP.
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace lockstep::engine::bnn
