// These tests run groups of chains in a population, on each back end.
#include "tests/support/chains.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using enum engine::Evaluation::State;

class BnnPopulations : public WithChains {
 protected:
  static search::Config tuned(const search::Layers& hidden, double step_size) {
    return bnn_config(
        {{"hidden", hidden}, {"step_size", step_size}, {"leapfrog_steps", int64_t{5}}});
  }

  // The events are several parts, which a lone group spreads over blocks or threads.
  std::unique_ptr<engine::Trainer> fresh_trainer() const {
    return prepare_chains(bnn_events({.classes = 0, .train = 4500}), tuned({5}, 1e-3),
                          {{"sampler.chains", int64_t{2}},
                           {"sampler.warmup", int64_t{14}},
                           {"sampler.draws", int64_t{12}},
                           {"sampler.max_leapfrog_steps", int64_t{3}}});
  }

  static std::vector<double> finish(engine::Population& population, size_t index = 0) {
    population.advance(engine::Population::kToTheEnd, kernels::NeverStop());
    const engine::Evaluation evaluation = population.evaluate().at(index);
    EXPECT_EQ(evaluation.state, kComplete) << evaluation.reason;
    return numbers_of(evaluation);
  }
};

INSTANTIATE_TEST_SUITE_P(, BnnPopulations, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(BnnPopulations, ATrialIsTheSameAloneAndInALargePopulation) {
  const std::vector<search::Layers> shapes{{5}, {20}, {}, {4, 3}, {40}};
  for (const size_t population_size : {shapes.size(), 2 * device_->parallelism() + shapes.size()}) {
    std::vector<search::Config> configs;
    configs.reserve(population_size);
    for (size_t i = 0; i < population_size; ++i) {
      configs.push_back(tuned(shapes[i % shapes.size()], 1e-3 / (1 + i)));
    }
    const auto trainer = fresh_trainer();
    const auto population = trainer->pack(fresh(configs));
    for (size_t i = 0; i < shapes.size(); ++i) {
      const auto lone = fresh_trainer();
      EXPECT_EQ(finish(*population, i), finish(*lone->pack(fresh({configs[i]})))) << i;
    }
  }
}

TEST_P(BnnPopulations, ASnapshotGoesOnAsIfNothingHadStopped) {
  const search::Config config = tuned({5}, 1e-3);
  const std::vector<double> whole = finish(*fresh_trainer()->pack(fresh({config})));
  for (const int segments : {0, 7, 11, 15}) {  // The warm-up has 14.
    const auto trainer = fresh_trainer();
    const auto stopped = trainer->pack(fresh({config}));
    stopped->advance(5, Countdown(segments));
    EXPECT_EQ(stopped->evaluate().at(0).state, kUnfinished);
    const std::vector<engine::Candidate> resumed{{config, stopped->save(0)}};
    EXPECT_EQ(finish(*fresh_trainer()->pack(resumed)), whole) << segments;
  }
}

TEST_P(BnnPopulations, AStepThatIsAlwaysRejectedHasNoEffectiveDrawsAndFails) {
  const auto trainer = fresh_trainer();
  const auto population =
      trainer->pack(fresh({tuned({5}, 10), tuned({5}, 1e-3), tuned({5}, 1e-30)}));
  finish(*population, 1);
  const std::vector<engine::Evaluation> found = population->evaluate();
  EXPECT_EQ(found[0].state, kFailed);
  EXPECT_THAT(found[0].reason, says({"2 of 2 chains were stuck", "10 is too large"}));
  for (const char* metric : {"ess_bulk", "ess_tail", "ess_per_gradient", "acceptance"}) {
    EXPECT_EQ(engine::value_of(found[0].metrics, metric), 0) << metric;
  }
  EXPECT_EQ(engine::value_of(found[0].metrics, "divergences"), 24);
  EXPECT_THAT(found[2].reason, says({"stuck", "too small"}));
}

TEST_P(BnnPopulations, AnEventOfNoWeightChangesNothing) {
  engine::Events events = bnn_events({.classes = 0});
  const auto numbers = [&] {
    return numbers_of(sample(events,
                             {{"hidden", search::Layers{3}}, {"leapfrog_steps", int64_t{3}}},
                             {{"sampler.warmup", int64_t{20}}, {"sampler.draws", int64_t{20}}})
                          .evaluation);
  };
  const std::vector<double> without = numbers();
  for (Column& column : events.train.features.columns) column.numbers.push_back(1e6);
  events.train.targets.push_back(-999);
  events.train.weights.push_back(0);
  EXPECT_EQ(numbers(), without);
}

TEST_P(BnnPopulations, ChainsStartedFromMlpsFitAtOnce) {
  const engine::Events events = bnn_events({.classes = 0, .train = 3000});
  const auto r2 = [&](const char* start) {
    const Sampled found = sample(events,
                                 {{"hidden", search::Layers{8}},
                                  {"start", start},
                                  {"step_size", 1e-5},
                                  {"leapfrog_steps", int64_t{1}}},
                                 {{"sampler.chains", int64_t{2}},
                                  {"sampler.warmup", int64_t{0}},
                                  {"sampler.draws", int64_t{4}}});
    return engine::value_of(found.evaluation.metrics, "r2");
  };
  EXPECT_LT(r2("random"), 0.5);
  EXPECT_GT(r2("mlp"), 0.98);  // The noise leaves 0.996.
}

}  // namespace
}  // namespace lockstep::test
