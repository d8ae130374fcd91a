// These tests train, pause, clone and fail MLP candidates in a population.
#include <gmock/gmock.h>

#include "lockstep/engine/devices.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

using State = engine::Evaluation::State;
using testing::HasSubstr;

std::vector<search::Config> varied_configs() {
  return {
      mlp_config({{"hidden", search::Layers{}}}),
      mlp_config({{"hidden", search::Layers{17}}, {"dropout", 0.2}, {"epochs", 5}}),
      mlp_config({{"hidden", search::Layers{40, 40}}, {"activation", "selu"}, {"batch_size", 100}}),
      mlp_config({{"hidden", search::Layers{129, 129}}, {"optimizer", "sgd"}, {"momentum", 0.5}}),
      mlp_config({{"hidden", search::Layers{3}}, {"batch_size", 1}, {"epochs", 3}})};
}

class Raised final : public kernels::StopSignal {
 public:
  bool raised() const override { return true; }
};

class Populations : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(, Populations, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Populations, TrialScoresTheSameAloneInAPopulationAndAtAnyThreadCount) {
  const engine::Events events = make_events({.train = 150});
  const std::vector<search::Config> configs = varied_configs();
  const std::vector<engine::Evaluation> together = train(events, "auc", configs);
  for (size_t i = 0; i < configs.size(); ++i) {
    ASSERT_EQ(together[i].state, State::kComplete);
    EXPECT_EQ(numbers_of(train(events, "auc", {configs[i]})[0]), numbers_of(together[i]));
  }
  for (const int threads : {1, 3}) {
    device_ = engine::open_device({GetParam().device, threads}, [](const std::string&) {});
    const auto reversed = train(events, "auc", {configs.rbegin(), configs.rend()});
    for (size_t i = 0; i < configs.size(); ++i) {
      EXPECT_EQ(numbers_of(reversed[configs.size() - 1 - i]), numbers_of(together[i]));
    }
  }
}

TEST_P(Populations, FoldsAndPreprocessingsTrainSideBySideAsTheyDoAlone) {
  engine::Events events = make_events({.train = 150, .validation = 1});
  events.validation = {};
  events.folds.count = 3;
  for (int e = 0; e < 150; ++e) events.folds.of_event.push_back(e / 50);
  std::vector<engine::Candidate> candidates;
  for (const auto& [scaling, bins, width] : {std::tuple{"standard", 0, 8},
                                             {"robust", 4, 17},
                                             {"quantile", 0, 40},
                                             {"decorrelate", 2, 3}}) {
    const search::Config config = mlp_config(
        {{"hidden", search::Layers{width}}, {"scaling", scaling}, {"embedding_bins", bins}});
    for (const int fold : {2, 0}) candidates.push_back({.config = config, .fold = fold});
  }
  const auto trainer = prepare(events, "auc", {"scaling", "embedding_bins"});
  const auto together = train_to_end(*trainer, candidates);
  const std::vector<engine::Evaluation> evaluations = together->evaluate();
  for (size_t i = 0; i < candidates.size(); ++i) {
    const auto alone = train_to_end(*trainer, {&candidates[i], 1});
    EXPECT_EQ(numbers_of(alone->evaluate().at(0)), numbers_of(evaluations[i])) << i;
    const auto stored = engine::deserialise(engine::serialise(*together->model(i)));
    EXPECT_NEAR(
        engine::value_of(stored->score(events.validation_of(candidates[i].fold)), "log_loss"),
        engine::value_of(evaluations[i].metrics, "log_loss"), is_mixed() ? 1e-2 : 1e-5);
  }
}

TEST_P(Populations, RestoredCandidatesGoOnAsIfNeverStopped) {
  const engine::Events events = make_events({});
  const std::vector<engine::Evaluation> straight = train(events, "auc", varied_configs());
  const auto trainer = prepare(events, "auc");
  std::vector<engine::Candidate> candidates = fresh(varied_configs());
  const auto first = trainer->pack(candidates);
  first->advance(1, kernels::NeverStop());
  EXPECT_EQ(first->evaluate()[0].state, State::kUnfinished);
  for (size_t i = 0; i < candidates.size(); ++i) candidates[i].snapshot = first->save(i);

  const auto second = train_to_end(*trainer, candidates);
  const std::vector<engine::Evaluation> resumed = second->evaluate();
  for (size_t i = 0; i < candidates.size(); ++i) {
    EXPECT_EQ(numbers_of(resumed[i]), numbers_of(straight[i]));
  }
}

TEST_P(Populations, RankingsAreOfTheBestEpochWhateverTheObjective) {
  const engine::Events events = make_events({.classes = 3});
  const auto trainer = prepare(events, "log_loss");
  std::vector<engine::Candidate> candidates =
      fresh({mlp_config({{"epochs", 12}, {"learning_rate", 0.1}})});
  const auto trained = train_to_end(*trainer, candidates);
  candidates[0].snapshot = trained->save(0);  // Nothing has asked for a ranking yet.

  const engine::Metrics metrics = trained->evaluate()[0].metrics;
  const auto best_epoch = static_cast<size_t>(engine::value_of(metrics, "best_epoch"));
  ASSERT_LT(best_epoch, 12);
  const engine::Curve aucs = train(events, "auc", {candidates[0].config})[0].curves.back();
  EXPECT_NEAR(engine::value_of(metrics, "auc"), aucs.values.at(best_epoch - 1), 1e-12);
  EXPECT_EQ(engine::value_of(trainer->pack(candidates)->evaluate()[0].metrics, "auc"),
            engine::value_of(metrics, "auc"));
}

TEST_P(Populations, ACloneGoesOnUnderOtherHyperparametersButNotAnotherShape) {
  const engine::Events events = make_events({});
  const auto trainer = prepare(events, "auc");
  const auto parent = train_to_end(*trainer, fresh({mlp_config()}));
  const auto child =
      train_to_end(*trainer, std::vector{engine::Candidate{
                                 mlp_config({{"epochs", 4}, {"dropout", 0.1}}), parent->save(0)}});
  std::vector<double> losses = child->evaluate()[0].curves[0].values;
  ASSERT_EQ(losses.size(), 4);
  losses.resize(2);
  EXPECT_EQ(losses, parent->evaluate()[0].curves[0].values);

  const std::vector other_shape{
      engine::Candidate{mlp_config({{"hidden", search::Layers{8}}}), parent->save(0)}};
  EXPECT_THROW(trainer->pack(other_shape), std::invalid_argument);
}

TEST_P(Populations, FailuresHaveReasonsAndHarmNoNeighbour) {
  const engine::Events events = make_events({.classes = 0});
  const search::Config healthy = mlp_config({}, engine::Task::kRegression);
  const std::vector<engine::Evaluation> all = train(
      events, "rmse",
      {mlp_config({{"optimizer", "sgd"}, {"learning_rate", 1e6}}, engine::Task::kRegression),
       healthy, mlp_config({{"hidden", search::Layers{65536, 65536}}}, engine::Task::kRegression)});
  EXPECT_EQ(all[0].state, State::kFailed);
  EXPECT_EQ(all[0].reason, "training diverged in epoch 1");
  EXPECT_TRUE(all[0].metrics.empty());
  EXPECT_EQ(numbers_of(all[1]), numbers_of(train(events, "rmse", {healthy})[0]));
  EXPECT_EQ(all[2].state, State::kFailed);
  EXPECT_THAT(all[2].reason, HasSubstr("parameters that lockstep can hold"));
}

TEST_P(Populations, AScoreThatIsNotANumberFailsTheTrial) {
  engine::Events events = make_events({});
  // These events have one class.
  events.validation = events.validation.select(std::vector<size_t>{0, 2, 4});
  const engine::Evaluation evaluation = train(events, "auc", {mlp_config()})[0];
  EXPECT_EQ(evaluation.state, State::kFailed);
  EXPECT_THAT(evaluation.reason, HasSubstr("not a finite number"));
}

TEST_P(Populations, PatienceStopsThatManyEpochsAfterTheBest) {
  const search::Config config =
      mlp_config({{"epochs", 500}, {"patience", 3}, {"learning_rate", 0.03}});
  const engine::Evaluation evaluation = train(make_events({}), "log_loss", {config})[0];
  EXPECT_EQ(evaluation.state, State::kComplete);
  const double epochs = engine::value_of(evaluation.metrics, "epochs_run");
  EXPECT_EQ(epochs, engine::value_of(evaluation.metrics, "best_epoch") + 3);
  EXPECT_EQ(epochs, evaluation.curves[0].values.size());
}

TEST_P(Populations, AStopSignalLeavesCandidatesUnfinished) {
  const auto trainer = prepare(make_events({}), "auc");
  const auto population = trainer->pack(fresh(varied_configs()));
  population->advance(engine::Population::kToTheEnd, Raised());
  for (const engine::Evaluation& evaluation : population->evaluate()) {
    EXPECT_EQ(evaluation.state, State::kUnfinished);
  }
}

TEST_P(Populations, ReplicatesDiffer) {
  const auto both = train(make_events({}), "auc", {mlp_config(), mlp_config({{"replicate", 1}})});
  EXPECT_NE(both[0].curves[0].values, both[1].curves[0].values);
}

TEST_P(Populations, InitialWeightsHaveTheDeclaredVarianceOnEveryDevice) {
  const engine::Events events = make_events({.inputs = 50});
  const search::Config config = mlp_config({{"hidden", search::Layers{200}}, {"init_scale", 3.0}});
  const auto initial = [&] {
    return MlpState(prepare(events, "auc")->pack(fresh({config}))->save(0), config, events);
  };
  MlpState here = initial();
  device_ = engine::open_device({"cpu:baseline"}, [](const std::string&) {});
  MlpState on_host = initial();
  double variance = 0;
  for (int i = 0; i < 50 * 200; ++i) {
    const float weight = here.at(MlpState::kWeights, 0, i / 200, i % 200);
    ASSERT_FLOAT_EQ(weight, on_host.at(MlpState::kWeights, 0, i / 200, i % 200));
    variance += weight * weight / (50 * 200);
  }
  EXPECT_NEAR(variance / (3 * 3 * 2.0 / 50), 1, 0.036);  // This is 4 standard errors of 0.9%.
}

TEST_P(Populations, CountsSaturatedAndDeadUnits) {
  const engine::Events events = make_events({});
  const auto trainer = prepare(events, "auc");
  for (const char* activation : {"relu", "tanh"}) {
    const search::Config config =
        mlp_config({{"hidden", search::Layers{20}}, {"activation", activation}});
    MlpState state(trainer->pack(fresh({config}))->save(0), config, events);
    for (int unit = 0; unit < 20; ++unit) {
      state.at(MlpState::kWeights, 0, 5, unit) = unit < 5 ? -50 : 0;
    }
    const auto population =
        train_to_end(*trainer, std::vector{engine::Candidate{config, state.snapshot()}});
    EXPECT_EQ(engine::value_of(population->evaluate()[0].metrics, "saturated_units"), 0.25)
        << activation;
  }
}

TEST_P(Populations, AWildInputPastFloat16sRangeFailsNothing) {
  engine::Events events = make_events({});
  events.validation.features.columns[0].numbers.wide()[0] = -9999;
  const search::Config config =
      mlp_config({{"hidden", search::Layers{64, 64, 64}}, {"init_scale", 10.0}});
  const engine::Evaluation evaluation = train(events, "auc", {config})[0];
  EXPECT_EQ(evaluation.state, State::kComplete) << evaluation.reason;
}

TEST_P(Populations, OnlyMixedPrecisionRoundsToFloat16) {
  const engine::Events events = make_events({});
  const auto trainer = prepare(events, "auc");
  const auto loss_with = [&](float weight) {
    const search::Config config =
        mlp_config({{"hidden", search::Layers{}}, {"learning_rate", 1e-30}});
    MlpState state(trainer->pack(fresh({config}))->save(0), config, events);
    state.at(MlpState::kWeights, 0, 0, 0) = weight;
    const auto population = trainer->pack(std::vector{engine::Candidate{config, state.snapshot()}});
    population->advance(1, kernels::NeverStop());
    return engine::value_of(population->evaluate()[0].metrics, "log_loss");
  };
  EXPECT_EQ(loss_with(1) == loss_with(1 + 0x1p-13F), is_mixed());
}

// A dead unit's moments decay into the subnormal range, where rounding keeps them for ever.
TEST(CpuPopulations, LeaveNoSubnormalsAndRestoreTheCallersMode) {
  const engine::Events events = make_events({});
  const search::Config config =
      mlp_config({{"hidden", search::Layers{4}}, {"batch_size", 1}, {"epochs", 20}});
  const auto device = engine::open_device({"cpu", 1}, [](const std::string&) {});
  engine::TrainerOptions options{.objective = "auc"};
  options.settings.set("precision", "auto");
  const auto trainer = engine::create_family("mlp")->make_trainer(events, *device, options);
  MlpState state(trainer->pack(fresh({config}))->save(0), config, events);
  state.at(MlpState::kWeights, 0, 5, 0) = -50;
  state.at(MlpState::kFirstMoments, 0, 0, 0) = 1e-20F;
  const auto population =
      train_to_end(*trainer, std::vector{engine::Candidate{config, state.snapshot()}});

  MlpState after(population->save(0), config, events);
  EXPECT_EQ(std::fpclassify(after.at(MlpState::kFirstMoments, 0, 0, 0)), FP_ZERO);
  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_EQ(std::fpclassify(smallest / 2), FP_SUBNORMAL);
}

}  // namespace
}  // namespace lockstep::test
