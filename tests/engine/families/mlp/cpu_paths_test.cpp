// These tests cover the CPU's three ways to train: in a SIMD lane, online, and in batches.
#include "lockstep/engine/devices.hpp"
#include "tests/support/reference/compare_mlp.hpp"

namespace lockstep::test {
namespace {

std::vector<Backend> cpu_backends() {
  std::vector<Backend> backends = all_backends();
  std::erase_if(backends, [](const Backend& one) { return !one.device.starts_with("cpu"); });
  return backends;
}

Changes joined(Changes changes, const Changes& more) {
  changes.insert(changes.end(), more.begin(), more.end());
  return changes;
}

// Each of the optimisers has a path of its own.
std::vector<Changes> optimisers() {
  const Changes sgd{{"optimizer", "sgd"}, {"learning_rate", 0.01}};
  return {sgd,
          joined(sgd, {{"weight_decay", 0.3}}),
          joined(sgd, {{"momentum", 0.5}, {"weight_decay", 0.3}}),
          {{"weight_decay", 0.5}}};
}

// Returns every optimiser for every network and batch size, with the other settings taking turns.
std::vector<Changes> varied_cases(const std::vector<search::Layers>& networks,
                                  const std::vector<int>& batches) {
  const Names activations{"linear", "sigmoid", "tanh", "radial", "relu", "selu", "silu"};
  std::vector<Changes> cases;
  for (const int batch : batches) {
    for (const search::Layers& hidden : networks) {
      for (const Changes& optimiser : optimisers()) {
        const size_t turn = cases.size();
        cases.push_back(joined(optimiser, {{"hidden", hidden},
                                           {"batch_size", batch},
                                           {"activation", activations[turn % activations.size()]},
                                           {"dropout", turn % 3 == 0 ? 0.1 * (1 + turn % 2) : 0.0},
                                           {"replicate", turn % 5 == 0 ? 1 : 0}}));
      }
    }
  }
  return cases;
}

std::vector<search::Layers> tiny_networks() {
  return {{}, {1}, {9}, {13}, {4, 7}, {6, 2}, {3, 5, 2}};
}

class CpuPaths : public AgainstReference {
 protected:
  // It holds the weights, moments and best weights, and then the training loss of each epoch.
  using FinalState = std::vector<double>;

  // Each is first trained for its number of epochs in `head_starts`, if it has one.
  std::vector<FinalState> final_states(const engine::Events& events,
                                       const std::vector<search::Config>& configs,
                                       const std::vector<int>& head_starts = {}) const {
    const auto trainer = prepare(events, events.target.classes.empty() ? "rmse" : "auc");
    std::vector<engine::Candidate> candidates = fresh(configs);
    for (size_t i = 0; i < head_starts.size(); ++i) {
      const auto alone = trainer->pack(fresh({configs[i]}));
      alone->advance(head_starts[i], kernels::NeverStop());
      candidates[i].snapshot = alone->save(0);
    }
    const auto population = train_to_end(*trainer, candidates);
    std::vector<FinalState> all;
    for (const engine::Evaluation& evaluation : population->evaluate()) {
      MlpState state(population->save(all.size()), configs[all.size()], events);
      FinalState& numbers = all.emplace_back();
      if (evaluation.state != engine::Evaluation::State::kComplete) continue;
      for (const auto array : {MlpState::kWeights, MlpState::kFirstMoments,
                               MlpState::kSecondMoments, MlpState::kBestWeights}) {
        std::ranges::copy(state.whole(array), std::back_inserter(numbers));
      }
      std::ranges::copy(evaluation.curves.at(0).values, std::back_inserter(numbers));
    }
    return all;
  }

  void use_threads(int threads) {
    device_ = engine::open_device({GetParam().device, threads}, [](const std::string&) {});
  }
};
INSTANTIATE_TEST_SUITE_P(, CpuPaths, testing::ValuesIn(cpu_backends()),
                         testing::PrintToStringParamName());

TEST_P(CpuPaths, LanesAgreeWithTheReference) {
  std::vector<Changes> cases = varied_cases(tiny_networks(), {1, 3});
  expect_agreement({.classes = 0, .targets = 2}, cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    if (i % 3 == 1) cases[i].push_back({"label_smoothing", 0.1});
    if (i % 5 == 2) cases[i].push_back({"loss", "squared_error"});
  }
  expect_agreement({}, cases);
  expect_agreement({.classes = 3}, cases);
}

TEST_P(CpuPaths, OnlineAndShortBatchesAgreeWithTheReference) {
  expect_agreement({}, varied_cases({{41}, {19, 9, 5}}, {1, 2, 7, 9}));
  expect_agreement({.inputs = 17, .classes = 17}, varied_cases({{}, {9}}, {1, 5}));
  expect_agreement({.classes = 0, .targets = 2}, varied_cases({{33}}, {1}));
}

TEST_P(CpuPaths, NeuronInputRulesAgreeBeyondLanes) {
  std::vector<Changes> cases;
  for (const char* rule : {"sqsum", "abssum"}) {
    for (const Changes& optimiser : optimisers()) {
      cases.push_back(joined(optimiser, {{"neuron_input", rule},
                                         {"hidden", search::Layers{21, 9}},
                                         {"activation", "tanh"},
                                         {"batch_size", 1}}));
    }
  }
  expect_agreement({}, cases);
}

TEST_P(CpuPaths, WideLayersAgreeWithTheReference) {
  const Changes once{{"activation", "tanh"}, {"epochs", 1}, {"optimizer", "sgd"}};
  std::vector<Changes> cases;
  for (const int batch : {1, 3, 17}) {
    cases.push_back(joined(
        once, {{"hidden", search::Layers{256, 9}}, {"batch_size", batch}, {"weight_decay", 3.0}}));
  }
  expect_agreement({.inputs = 130, .train = 20}, cases);
  // So large a network takes longer chunks.
  expect_agreement({.inputs = 1, .train = 270, .validation = 4},
                   {joined(once, {{"hidden", search::Layers{7300}}, {"batch_size", 260}})});
}

TEST_P(CpuPaths, ALaneIsTheSameAloneAndBesideAnyOthers) {
  use_threads(1);
  for (const int classes : {0, 2, 3}) {
    const engine::Events events = make_events({.classes = classes});
    std::vector<search::Config> configs;
    std::vector<int> head_starts;
    for (const Changes& changes : varied_cases(tiny_networks(), {1, 4})) {
      const int turn = static_cast<int>(configs.size());
      configs.push_back(
          mlp_config(joined(changes, {{"epochs", 2 + turn % 3}}), events.target.task));
      head_starts.push_back(turn % 7 % 2);
    }
    const std::vector<FinalState> together = final_states(events, configs, head_starts);
    for (size_t i = 0; i < configs.size(); ++i) {
      ASSERT_FALSE(together[i].empty());
      EXPECT_TRUE(final_states(events, {configs[i]})[0] == together[i]) << "case " << i;
    }
  }
}

TEST_P(CpuPaths, ALaneThatDivergesHarmsNoOther) {
  use_threads(1);
  const engine::Events events = make_events({.classes = 0});
  const auto config = [](int width, double rate) {
    return mlp_config({{"hidden", search::Layers{width}},
                       {"optimizer", "sgd"},
                       {"batch_size", 1},
                       {"learning_rate", rate}},
                      engine::Task::kRegression);
  };
  const std::vector<FinalState> both = final_states(events, {config(9, 1e6), config(4, 0.01)});
  EXPECT_TRUE(both[0].empty());
  ASSERT_FALSE(both[1].empty());
  EXPECT_TRUE(both[1] == final_states(events, {config(4, 0.01)})[0]);
}

TEST_P(CpuPaths, AnOnlineNetworkGoesOnAsIfNeverStopped) {
  const engine::Events events = make_events({});
  std::vector<search::Config> configs;
  for (const Changes& changes : varied_cases({{41}}, {1})) configs.push_back(mlp_config(changes));
  const std::vector<FinalState> straight = final_states(events, configs);
  ASSERT_FALSE(straight[0].empty());
  EXPECT_TRUE(final_states(events, configs, {1, 1, 1, 1}) == straight);
}

TEST_P(CpuPaths, ALoneLargeNetworkIsTheSameOnAnyNumberOfThreads) {
  const engine::Events events = make_events({.train = 64, .validation = 16});
  const search::Config config = mlp_config({{"hidden", search::Layers{520, 520}}, {"epochs", 1}});
  use_threads(1);
  const FinalState alone = final_states(events, {config})[0];
  ASSERT_FALSE(alone.empty());
  use_threads(3);
  EXPECT_TRUE(final_states(events, {config})[0] == alone);
}

}  // namespace
}  // namespace lockstep::test
