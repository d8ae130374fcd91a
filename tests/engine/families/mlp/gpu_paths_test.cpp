// These networks reach every GPU kernel. tests/kernels/launch_plan_test.cpp checks which gets
// which.
#include <nlohmann/json.hpp>

#include "tests/support/reference/compare_mlp.hpp"

namespace lockstep::test {
namespace {

// Among so many networks, float16 would put some unit on the other side of a kink than the rounded
// reference does. EveryKernelHasTheKinkedActivations covers those.
constexpr std::array kActivations{"tanh", "sigmoid", "radial", "silu", "linear"};

Changes operator+(Changes changes, const Changes& more) {
  changes.insert(changes.end(), more.begin(), more.end());
  return changes;
}

Changes sgd() { return {{"optimizer", "sgd"}, {"learning_rate", 0.02}}; }
Changes regularised() { return {{"dropout", 0.2}, {"weight_decay", 0.5}}; }

// Returns every network under every setting, with the activations in turn.
std::vector<Changes> crossed(const std::vector<search::Layers>& networks,
                             const std::vector<Changes>& settings, const Changes& common) {
  std::vector<Changes> cases;
  for (const search::Layers& hidden : networks) {
    for (const Changes& setting : settings) {
      const char* activation = kActivations.at(cases.size() % kActivations.size());
      cases.push_back(Changes{{"hidden", hidden}, {"activation", activation}} + common + setting);
    }
  }
  return cases;
}

class GpuPaths : public AgainstReference {
 protected:
  // Compares the float32 model's score on the host with the one from the validation kernel.
  void expect_true_scores(const Problem& problem, const std::vector<Changes>& cases) const {
    const engine::Events events = make_events(problem);
    const std::string loss = problem.classes == 0 ? "rmse" : "log_loss";
    std::vector<search::Config> configs;
    configs.reserve(cases.size());
    for (const Changes& changes : cases) {
      configs.push_back(mlp_config(changes + Changes{{"epochs", 1}}, events.target.task));
    }
    const auto trainer = prepare(events, loss);
    const auto population = trainer->pack(fresh(configs));
    population->advance(engine::Population::kToTheEnd, kernels::NeverStop());
    const std::vector<engine::Evaluation> evaluations = population->evaluate();
    for (size_t i = 0; i < configs.size(); ++i) {
      const double expected =
          engine::value_of(population->model(i)->score(events.validation), loss);
      const double tolerance = is_mixed() ? 4 * 0x1p-11 : 1e-5;
      EXPECT_NEAR(engine::value_of(evaluations[i].metrics, loss) / expected, 1, tolerance) << i;
    }
  }

  void check(const Problem& problem, const std::vector<Changes>& cases) const {
    expect_agreement(problem, cases);
    expect_true_scores(problem, cases);
  }
};
INSTANTIATE_TEST_SUITE_P(, GpuPaths, testing::ValuesIn(gpu_backends()),
                         testing::PrintToStringParamName());

TEST_P(GpuPaths, EverySequenceOfNarrowWidthsAgrees) {
  std::vector<search::Layers> networks;
  for (const int first : {7, 40}) {
    networks.push_back({first});
    for (const int second : {17, 50}) {
      networks.insert(networks.end(), {{first, second}, {first, second, 20}});
    }
  }
  const Changes batch{{"batch_size", 64}};
  check({}, crossed(networks, {{}}, batch));
  check({.inputs = 81, .classes = 3}, crossed(networks, {sgd() + regularised()}, batch));
}

// Between them, their layers have every remainder of strips after whole quads, on either side.
TEST_P(GpuPaths, EveryCornerOfALayerAgrees) {
  const std::vector<search::Layers> networks{
      {17, 17, 40, 40}, {7, 40, 17, 50, 7}, {50, 50, 40, 50}, {70, 90, 100}};
  check({.inputs = 81, .classes = 3, .train = 70}, crossed(networks, {{}}, {{"batch_size", 64}}));
}

TEST_P(GpuPaths, EveryChunkSizeAndLocationOfStateAgrees) {
  const std::vector<Changes> batches{
      {{"batch_size", 16}}, {{"batch_size", 30}}, {{"batch_size", 64}}, {{"batch_size", 150}}};
  const std::vector<search::Layers> networks{{20}, {64, 32}, {100, 50}, {112, 128}};
  check({.inputs = 35, .train = 170}, crossed(networks, batches, {{"dropout", 0.1}}));
}

TEST_P(GpuPaths, EveryKernelHasTheKinkedActivations) {
  const std::vector<Changes> kinked{{{"activation", "relu"}}, {{"activation", "selu"}}};
  check({}, crossed({{9}, {40}}, kinked, sgd() + Changes{{"batch_size", 1}}));
  check({}, crossed({{9}, {40}, {2600}}, kinked, sgd() + Changes{{"batch_size", 64}}));
}

TEST_P(GpuPaths, EventsTooWideForASecondBufferAgree) {
  const std::vector<Changes> settings{{{"batch_size", 40}}, sgd() + Changes{{"batch_size", 70}}};
  check({.inputs = 512, .classes = 3, .train = 90}, crossed({{64, 17}}, settings, {}));
}

TEST_P(GpuPaths, WeightsTooLargeForTheChipAgree) {
  const std::vector<Changes> settings{{{"batch_size", 40}}, sgd() + regularised()};
  check({.inputs = 512, .classes = 3, .train = 50}, crossed({{100, 17}}, settings, {}));
  check({.classes = 0, .targets = 2, .train = 50}, crossed({{2000}}, settings, {}));
}

TEST_P(GpuPaths, OnlineTrainingInRegistersAgrees) {
  const Changes online = sgd() + Changes{{"batch_size", 1}, {"epochs", 1}};
  const std::vector<Changes> settings{{}, regularised() + Changes{{"loss", "squared_error"}}};
  for (const int inputs : {4, 5, 13, 24, 35, 64}) {
    check({.inputs = inputs, .classes = inputs % 2 * 2, .train = 37, .validation = 35},
          crossed({{9}, {16}, {17}, {40}}, settings, online));
  }
  check({.inputs = 21, .classes = 3, .train = 37, .validation = 35},
        crossed({{5}, {33, 8}, {16, 40, 3}}, settings, online));
}

TEST_P(GpuPaths, OnlineTrainingInSharedMemoryAgrees) {
  const std::vector<Changes> settings{regularised(), sgd() + Changes{{"momentum", 0.5}}, sgd()};
  const Changes online{{"batch_size", 1}, {"epochs", 1}};
  check({.classes = 4, .train = 37, .validation = 35},
        crossed({{}, {70}, {17, 33, 1}}, settings, online));
  check({.inputs = 600, .classes = 0, .targets = 2, .train = 20, .validation = 9},
        crossed({{3}}, {{}, {{"optimizer", "sgd"}, {"learning_rate", 1e-3}}}, online));
}

TEST_P(GpuPaths, NetworksThatShareAWarpScoreAsTheyDoAlone) {
  const engine::Events events = make_events({.train = 37, .validation = 35});
  const Changes online = sgd() + Changes{{"batch_size", 1}};
  std::vector<search::Config> configs;
  for (const Changes& own :
       std::vector<Changes>{{{"hidden", search::Layers{9}}, {"epochs", 3}},
                            {{"hidden", search::Layers{16}}, {"replicate", 1}},
                            {{"hidden", search::Layers{3}}, {"activation", "tanh"}},
                            {{"hidden", search::Layers{9}}, {"learning_rate", 1e20}},
                            {{"hidden", search::Layers{1}}, {"dropout", 0.5}}}) {
    configs.push_back(mlp_config(online + own));
  }
  const std::vector<engine::Evaluation> together = train(events, "auc", configs);
  EXPECT_EQ(together[3].state, engine::Evaluation::State::kFailed);
  for (size_t i = 0; i < configs.size(); ++i) {
    EXPECT_EQ(numbers_of(train(events, "auc", {configs[i]})[0]), numbers_of(together[i])) << i;
  }
}

// Alone, a network's blocks share each batch. In the crowd it has one block. The batches take one
// round or two, and end within a chunk.
TEST_P(GpuPaths, SharingABatchAmongBlocksChangesNoNumber) {
  const std::vector<Changes> settings{
      {{"batch_size", 1100}},
      sgd() + regularised() + Changes{{"batch_size", 500}, {"momentum", 0.5}}};
  std::vector<search::Layers> networks{{20}};
  // The emulated GPU has room for a group of the smallest blocks alone.
  if (device_->parallelism() > 1) {
    networks.insert(networks.end(), {{7, 20, 5, 9}, {64, 32}, {50, 50, 20}, {70}, {112, 128}});
  }
  for (const Problem& problem : std::vector<Problem>{{.classes = 2},
                                                     {.classes = 0, .targets = 2},
                                                     {.classes = 3},
                                                     {.inputs = 40, .classes = 17}}) {
    Problem sized = problem;
    sized.train = 1150;
    sized.validation = 300;
    const engine::Events events = make_events(sized);
    const auto trainer = prepare(events, problem.classes == 0 ? "rmse" : "log_loss");
    for (const Changes& changes : crossed(networks, settings, {{"epochs", 2}})) {
      const search::Config config = mlp_config(changes, events.target.task);
      const auto alone = train_to_end(*trainer, fresh({config}));
      const auto crowd = train_to_end(*trainer, fresh({2 * device_->parallelism(), config}));
      const engine::Evaluation expected = crowd->evaluate().front();
      ASSERT_EQ(expected.state, engine::Evaluation::State::kComplete);
      EXPECT_EQ(numbers_of(alone->evaluate().front()), numbers_of(expected));
      EXPECT_EQ(alone->model(0)->json(), crowd->model(0)->json());
    }
  }
}

TEST_P(GpuPaths, NetworksThroughCublasAgree) {
  const std::vector<Changes> settings{{}, sgd() + regularised() + Changes{{"momentum", 0.5}}};
  const Changes batch{{"batch_size", 20}, {"learning_rate", 3e-4}};
  check({.train = 33, .validation = 41}, crossed({{2600}, {16, 2608, 5}}, settings, batch));
  check({.inputs = 2600, .classes = 17, .train = 40, .validation = 41},
        crossed({{}, {3}, {17}, {2, 2}}, {{}, {{"dropout", 0.2}}}, batch));
}

TEST_P(GpuPaths, AnInterruptionFindsTheFirstCublasNetworksFinished) {
  struct AfterTwoEpochs final : kernels::StopSignal {
    mutable int asked = 0;
    bool raised() const override { return ++asked > 2; }
  };
  const auto trainer = prepare(make_events({.train = 8, .validation = 8}), "auc");
  const auto population = trainer->pack(fresh({9, mlp_config({{"hidden", search::Layers{2600}}})}));
  population->advance(engine::Population::kToTheEnd, AfterTwoEpochs());
  const std::vector<engine::Evaluation> evaluations = population->evaluate();
  EXPECT_EQ(evaluations[7].state, engine::Evaluation::State::kComplete);
  EXPECT_TRUE(evaluations[8].curves[0].values.empty());
}

TEST_P(GpuPaths, AnAllocationThatFailsIsAnErrorAndLeavesTheGpuUsable) {
  EXPECT_THROW(device_->allocate(size_t{1} << 50), std::runtime_error);
  EXPECT_EQ(device_->used_memory(), 0);
  expect_true_scores({}, {{{"hidden", search::Layers{4}}}});
}

// In float32 this takes the layerwise kernel.
TEST_P(GpuPaths, ABatchOfSeveralChunksAgrees) {
  const Changes batch{{"hidden", search::Layers{32}}, {"batch_size", 8200}, {"epochs", 1}};
  expect_agreement({.train = 8230, .validation = 9}, {batch + sgd()});
}

}  // namespace
}  // namespace lockstep::test
