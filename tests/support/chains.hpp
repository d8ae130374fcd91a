// These helpers run Bayesian networks and single transitions on each back end.
#pragma once

#include "engine/families/bnn/device_dataset.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {

search::Config bnn_config(const Changes& changes = {});
// Returns the events of make_events, without negative weights.
engine::Events bnn_events(const Problem& problem);

// A Step is one transition of one chain, with all that it reports.
struct Step {
  engine::hmc::Transition transition;
  std::vector<double> draw, gradient, proposal, velocity;
};

// The step uses kernels::make_key(kSeed) and scales of 1.
Step take_step(kernels::Device& device, const kernels::RunChains& run,
               const std::vector<double>& start, const engine::hmc::Trajectory& trajectory);

class WithChains : public OnEachBackend {
 protected:
  static engine::TrainerOptions options(const search::Config& first, const Changes& settings = {});
  static kernels::RunChains chains_of(const engine::bnn::DeviceDataset& dataset,
                                      const search::Config& config);
  std::unique_ptr<engine::Trainer> prepare_chains(const engine::Events& events,
                                                  const search::Config& first,
                                                  const Changes& settings) const;

  struct Sampled {
    engine::Evaluation evaluation;
    std::unique_ptr<engine::Model> model;
  };

  // The test fails unless the trial completes.
  Sampled sample(const engine::Events& events, const Changes& config,
                 const Changes& settings) const;
};

}  // namespace lockstep::test
