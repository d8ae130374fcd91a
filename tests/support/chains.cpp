#include "tests/support/chains.hpp"

namespace lockstep::test {
namespace {

search::Config as_config(const Changes& changes) {
  search::Config config;
  for (const auto& [name, value] : changes) config.set(name, value);
  return config;
}

struct OneStep final : engine::hmc::ChainPhase {
  engine::hmc::Chains own;
  Step step;

  engine::hmc::Chains& chains() override { return own; }
  int transitions_left() const override { return own.transitions == 0 ? 1 : 0; }
  bool adapts() const override { return true; }

  void consume(std::span<const engine::hmc::ChainSegment> segments) override {
    const engine::hmc::ChainSegment& segment = segments[0];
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

search::Config bnn_config(const Changes& changes) {
  return search::defaults_of(engine::bnn::declare_parameters(engine::Task::kRegression),
                             as_config(changes));
}

engine::Events bnn_events(const Problem& problem) {
  engine::Events events = make_events(problem);
  for (double& weight : events.train.weights) weight = std::abs(weight);
  return events;
}

Step take_step(kernels::Device& device, const kernels::RunChains& run,
               const std::vector<double>& start, const engine::hmc::Trajectory& trajectory) {
  OneStep phase;
  const std::vector<double> scales(start.size(), 1.0);
  phase.own = {
      1, static_cast<int>(start.size()), kernels::make_key(kSeed), 0, start, scales, trajectory};
  engine::hmc::SegmentRunner(device).run({{&phase, 0, 1}}, run, kernels::NeverStop());
  return phase.step;
}

engine::TrainerOptions WithChains::options(const search::Config& first, const Changes& settings) {
  search::Config changed = as_config(settings);
  changed.set("precision", GetParam().precision);
  return {.seed = kSeed,
          .objective = "ess_per_gradient",
          .settings = search::defaults_of(engine::bnn::declare_settings(), changed),
          .first = first};
}

kernels::RunChains WithChains::chains_of(const engine::bnn::DeviceDataset& dataset,
                                         const search::Config& config) {
  return [&dataset, posterior = dataset.spec_of({config}).posterior](
             std::span<const kernels::ChainJob> jobs) {
    dataset.kernels().run({&posterior, 1}, jobs);
  };
}

std::unique_ptr<engine::Trainer> WithChains::prepare_chains(const engine::Events& events,
                                                            const search::Config& first,
                                                            const Changes& settings) const {
  return engine::create_family("bnn")->make_trainer(events, *device_, options(first, settings));
}

WithChains::Sampled WithChains::sample(const engine::Events& events, const Changes& config,
                                       const Changes& settings) const {
  const auto trainer = prepare_chains(events, bnn_config(config), settings);
  const auto population = train_to_end(*trainer, fresh({bnn_config(config)}));
  engine::Evaluation evaluation = population->evaluate().at(0);
  EXPECT_EQ(evaluation.state, engine::Evaluation::State::kComplete) << evaluation.reason;
  return {std::move(evaluation), population->model(0)};
}

}  // namespace lockstep::test
