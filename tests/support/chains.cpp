#include "tests/support/chains.hpp"

namespace lockstep::test {
namespace {

Config as_config(const Changes& changes) {
  Config config;
  for (const auto& [name, value] : changes) config.set(name, value);
  return config;
}

struct OneStep final : hmc::ChainPhase {
  hmc::Chains own;
  Step step;

  hmc::Chains& chains() override { return own; }
  int transitions_left() const override { return own.transitions == 0 ? 1 : 0; }
  bool adapts() const override { return true; }

  void consume(std::span<const hmc::ChainSegment> segments) override {
    const hmc::ChainSegment& segment = segments[0];
    const auto end = [&](int which) {
      const auto part = segment.ends.subspan(which * segment.draws.size(), segment.draws.size());
      return std::vector(part.begin(), part.end());
    };
    step = {segment.transitions[0],
            {segment.draws.begin(), segment.draws.end()},
            end(kernels::kGradient),
            end(kernels::kProposal),
            end(kernels::kVelocity)};
  }
};

}  // namespace

Config bnn_config(const Changes& changes) {
  return defaults_of(bnn::declare_parameters(Task::kRegression), as_config(changes));
}

Events bnn_events(const Problem& problem) {
  Events events = make_events(problem);
  for (double& weight : events.train.weights) weight = std::abs(weight);
  return events;
}

Step take_step(kernels::Device& device, const kernels::RunChains& run,
               const std::vector<double>& start, const hmc::Trajectory& trajectory) {
  OneStep phase;
  const std::vector<double> scales(start.size(), 1.0);
  phase.own = {
      1, static_cast<int>(start.size()), kernels::make_key(kSeed), 0, start, scales, trajectory};
  hmc::SegmentRunner(device).run({{&phase, 0, 1}}, run, kernels::NeverStop());
  return phase.step;
}

TrainerOptions WithChains::options(const Config& first, const Changes& settings) {
  Config changed = as_config(settings);
  changed.set("precision", GetParam().precision);
  return {.seed = kSeed,
          .objective = "ess_per_gradient",
          .settings = defaults_of(bnn::declare_settings(), changed),
          .first = first};
}

kernels::RunChains WithChains::chains_of(const bnn::DeviceDataset& dataset, const Config& config) {
  return [&dataset, posterior = dataset.spec_of({config}).posterior](
             std::span<const kernels::ChainJob> jobs) {
    dataset.kernels().run({&posterior, 1}, jobs);
  };
}

std::unique_ptr<Trainer> WithChains::prepare_chains(const Events& events, const Config& first,
                                                    const Changes& settings) const {
  return create_family("bnn")->make_trainer(events, *device_, options(first, settings));
}

WithChains::Sampled WithChains::sample(const Events& events, const Changes& config,
                                       const Changes& settings) const {
  const auto trainer = prepare_chains(events, bnn_config(config), settings);
  const auto population = train_to_end(*trainer, fresh({bnn_config(config)}));
  Evaluation evaluation = population->evaluate().at(0);
  EXPECT_EQ(evaluation.state, Evaluation::State::kComplete) << evaluation.reason;
  return {std::move(evaluation), population->model(0)};
}

}  // namespace lockstep::test
