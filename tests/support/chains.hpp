// These helpers run Bayesian networks and single transitions on each back end.
#pragma once

#include "engine/families/bnn/device_dataset.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {

Config bnn_config(const Changes& changes = {});
// Returns the events of make_events, without negative weights.
Events bnn_events(const Problem& problem);

// A Step is one transition of one chain, with all that it reports.
struct Step {
  hmc::Transition transition;
  std::vector<double> draw, gradient, proposal, velocity;
};

// The step uses kernels::make_key(kSeed) and scales of 1.
Step take_step(kernels::Device& device, const kernels::RunChains& run,
               const std::vector<double>& start, const hmc::Trajectory& trajectory);

class WithChains : public OnEachBackend {
 protected:
  static TrainerOptions options(const Config& first, const Changes& settings = {});
  static kernels::RunChains chains_of(const bnn::DeviceDataset& dataset, const Config& config);
  std::unique_ptr<Trainer> prepare_chains(const Events& events, const Config& first,
                                          const Changes& settings) const;

  struct Sampled {
    Evaluation evaluation;
    std::unique_ptr<Model> model;
  };

  // The test fails unless the trial completes.
  Sampled sample(const Events& events, const Changes& config, const Changes& settings) const;
};

}  // namespace lockstep::test
