// These tests cover the GPU's layerwise kernels: their tiles, their groups of blocks and their
// predictions.
#include <gmock/gmock.h>

#include <numeric>

#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"
#include "engine/families/mlp/gpu_mean.hpp"
#include "engine/models/on_gpu.hpp"
#include "tests/support/reference/compare_mlp.hpp"

namespace lockstep::test {
namespace {

using search::Layers;

class Layerwise : public AgainstReference {
 protected:
  // An average of the weights brings any network to these kernels.
  static Changes network(const Layers& hidden, int batch_size, const Changes& more = {}) {
    Changes changes{{"hidden", hidden},
                    {"batch_size", batch_size},
                    {"activation", "tanh"},
                    {"weight_average", 0.5},
                    {"epochs", 1}};
    changes.insert(changes.end(), more.begin(), more.end());
    return changes;
  }
};
INSTANTIATE_TEST_SUITE_P(, Layerwise, testing::ValuesIn(gpu_backends()),
                         testing::PrintToStringParamName());

// The products' terms outlast the stages, and their tiles have each width of a warpgroup's sums.
// So many outputs keep the passes from being fused.
TEST_P(Layerwise, EveryShapeOfTileAgrees) {
  const Changes muon{{"optimizer", "muon"}};
  expect_agreement({.inputs = 400, .classes = 33, .train = 40},
                   {network({20}, 40), network({20}, 40, muon)});
  expect_agreement({.classes = 33, .train = 430}, {network({20, 70}, 420, {{"dropout", 0.2}})});
  expect_agreement({.classes = 33, .train = 100},
                   {network({270, 17}, 100), network({140, 150}, 60, muon)});
}

// A warp takes two or four tiles of events, and the block takes the longest batch in two turns.
TEST_P(Layerwise, EveryPartOfTheFusedPassesAgrees) {
  const Changes odd{{"activation", "sigmoid"}, {"dropout", 0.2}};
  expect_agreement({.train = 430}, {network({20, 70}, 420, odd), network({}, 90)});
  expect_agreement({.inputs = 200, .classes = 20, .train = 100}, {network({270, 17}, 90, odd)});
}

// These weights are too many for one block's tensor cores. The state of some stays on the chip over
// the whole batches, but not into the short one at the end.
TEST_P(Layerwise, StateThatStaysOnTheChipAgrees) {
  const Changes plain{{"hidden", Layers{100, 17}}, {"batch_size", 10}, {"activation", "tanh"}};
  Changes sgd = plain;
  sgd.insert(sgd.end(), {{"optimizer", "sgd"}, {"momentum", 0.5}, {"learning_rate", 0.02}});
  expect_agreement({.inputs = 900, .train = 45, .validation = 9}, {plain, sgd});
}

// In mixed precision, one block takes a layer whose shorter side pads to 64, 128 or 256 units, in
// either orientation. The last network's first layer has more panels than shared memory holds.
TEST_P(Layerwise, MuonAgreesAtEverySizeThatOneBlockTakes) {
  const Changes muon{{"optimizer", "muon"}};
  expect_agreement({.inputs = 70, .train = 40, .validation = 9},
                   {network({300, 60}, 40, muon), network({33, 130, 100}, 40, muon)});
  expect_agreement({.inputs = 140, .train = 40, .validation = 9}, {network({450}, 40, muon)});
  expect_agreement({.inputs = 450, .train = 40, .validation = 9}, {network({140}, 40, muon)});
}

// Shared memory holds the deltas of one band of units at a time, and a warp a part of the values.
TEST_P(Layerwise, MuonAgreesInALongBatch) {
  expect_agreement({.inputs = 70, .train = 730, .validation = 9},
                   {network({150, 20}, 700, {{"optimizer", "muon"}})});
}

// A lane's four inputs read one number, four aligned ones, or any four.
TEST_P(Layerwise, EveryWayToReadTheEventsAgrees) {
  for (const int inputs : {8, 9}) {
    expect_agreement({.inputs = inputs, .train = 50, .validation = 9},
                     {network({9}, 40, {{"periodic_embedding", 4}}),
                      network({9}, 40, {{"periodic_embedding", 6}}), network({9}, 40)});
  }
}

TEST_P(Layerwise, MuonAgreesOnLayersThatTheWholeGroupTakes) {
  const Changes muon{{"optimizer", "muon"}};
  expect_agreement({.inputs = 270, .train = 40, .validation = 9}, {network({260, 9}, 40, muon)});
  expect_agreement({.train = 40, .validation = 9}, {network({1030, 9}, 40, muon)});
}

// Each step changes a second moment by less than half of the last bit of a bfloat16.
TEST_P(Layerwise, SlowMomentsKeepUpOverManySteps) {
  expect_agreement({.train = 1200, .validation = 9}, {network({9}, 2, {{"beta2", 0.999}})});
}

TEST_P(Layerwise, AWarpSharesTheLossOfManyOutputs) {
  expect_agreement({.classes = 140, .train = 300}, {network({9}, 170, {{"label_smoothing", 0.1}}),
                                                    network({9}, 70, {{"loss", "squared_error"}})});
  expect_agreement({.classes = 0, .targets = 33}, {network({9}, 50)});
}

// Alone, a network has all the blocks that it can use. In the crowd it has one.
TEST_P(Layerwise, TheNumberOfBlocksChangesNoNumber) {
  const engine::Events events = make_events({.train = 150, .validation = 40, .levels = {7}});
  const auto trainer = prepare(events, "auc", {"category_embedding"});
  for (const char* optimizer : {"muon", "adam"}) {
    const search::Config config = mlp_config(network({100, 80}, 100,
                                                     {{"optimizer", optimizer},
                                                      {"periodic_embedding", 3},
                                                      {"category_embedding", 3},
                                                      {"dropout", 0.2}}));
    const engine::Evaluation alone = train_to_end(*trainer, fresh({config}))->evaluate().front();
    ASSERT_EQ(alone.state, engine::Evaluation::State::kComplete);
    const std::vector crowd(2 * device_->parallelism() + 1, config);
    for (const engine::Evaluation& one : train_to_end(*trainer, fresh(crowd))->evaluate()) {
      EXPECT_EQ(numbers_of(one), numbers_of(alone)) << optimizer;
    }
  }
}

// Which state stays on the chip depends on the group, and the two kernels share a wave.
TEST_P(Layerwise, WhereTheStateStaysChangesNoNumber) {
  const engine::Events events = make_events({.inputs = 900, .train = 280, .validation = 9});
  const auto trainer = prepare(events, "auc");
  const search::Config config =
      mlp_config({{"hidden", Layers{100}}, {"batch_size", 64}, {"epochs", 1}});
  const engine::Evaluation alone = train_to_end(*trainer, fresh({config}))->evaluate().front();
  ASSERT_EQ(alone.state, engine::Evaluation::State::kComplete);
  std::vector crowd(device_->parallelism() + 1, config);
  crowd.push_back(mlp_config(network({8, 520}, 280)));
  std::vector<engine::Evaluation> all = train_to_end(*trainer, fresh(crowd))->evaluate();
  EXPECT_EQ(all.back().state, engine::Evaluation::State::kComplete);
  all.pop_back();
  for (const engine::Evaluation& one : all) EXPECT_EQ(numbers_of(one), numbers_of(alone));
}

// The epoch takes seconds. A stop that came before it would also leave the trial unfinished.
TEST_P(Layerwise, AStopThatDiscardsTheUnfinishedDoesNotWaitForTheEpoch) {
  if (device_->parallelism() == 1) GTEST_SKIP() << "an emulated launch has ended when it returns";
  struct AfterAMoment final : kernels::StopSignal {
    Stopwatch clock;
    bool raised() const override { return clock.seconds() > 0.3; }
    bool discards_unfinished() const override { return true; }
  };
  const auto trainer = prepare(make_events({.train = 1000000}), "auc");
  const auto population = trainer->pack(
      fresh({mlp_config({{"batch_size", 1}, {"weight_average", 0.1}, {"epochs", 1}})}));
  population->advance(engine::Population::kToTheEnd, AfterAMoment());
  EXPECT_EQ(population->evaluate().front().state, engine::Evaluation::State::kUnfinished);
  const search::Config next = mlp_config({{"batch_size", 8000}, {"weight_average", 0.1}});
  EXPECT_EQ(train_to_end(*trainer, fresh({next}))->evaluate().front().state,
            engine::Evaluation::State::kComplete);
}

TEST_P(Layerwise, AGpuPredictsWhatTheCpuDoes) {
  limit_gpu({.launch_seconds = 1e-9});  // The rows then pass in several blocks.
  const engine::Events events = make_events({.classes = 3, .validation = 90, .levels = {7}});
  const auto trainer = prepare(events, "log_loss", {"category_embedding", "scaling"});
  const auto population =
      train_to_end(*trainer, fresh({mlp_config(network({70, 9}, 64, {{"periodic_embedding", 3}})),
                                    mlp_config(network({}, 64, {{"scaling", "quantile"}})),
                                    mlp_config(network({9}, 64, {{"category_embedding", 3}})),
                                    mlp_config(network({5}, 64))}));
  std::vector<engine::Ensemble::Member> members;
  members.reserve(4);
  for (size_t i = 0; i < 4; ++i) members.push_back({population->model(i), 1.0 + i});
  const Table& features = events.validation.features;
  engine::Predictions expected = engine::Ensemble(events.target, members).predictions(features);

  const engine::mlp::GpuMean mean(*device_, members);
  ASSERT_TRUE(mean.is_usable());
  std::vector<size_t> all_but_the_first(features.rows() - 1);
  std::iota(all_but_the_first.rbegin(), all_but_the_first.rend(), 1);
  engine::Predictions found{3, std::vector<double>(expected.values.size())};
  mean.predict(features, all_but_the_first, found);
  std::fill_n(expected.values.begin(), 3, 0);
  EXPECT_THAT(found.values, testing::Pointwise(testing::DoubleNear(1e-6), expected.values));

  device_->cap_memory(device_->used_memory());
  EXPECT_FALSE(engine::mlp::GpuMean(*device_, members).is_usable());
}

TEST_P(Layerwise, OnlyTheFoldsWithManyRowsArePredictedOnTheGpu) {
  const engine::Events events = make_events({.train = 9, .validation = 9});
  const Table features = make_events({.validation = 1100}).validation.features;
  const auto trainer = prepare(events, "auc");
  const auto population = train_to_end(
      *trainer, fresh({mlp_config(network({300, 300}, 9)), mlp_config(network({4}, 9))}));
  const engine::Ensemble ensemble(events.target,
                                  {{population->model(0), 1, 0}, {population->model(1), 1, 1}});
  std::vector<int> folds(features.rows());
  folds[3] = 1;
  folds[5] = 2;  // No member has this fold.
  limit_host_threads(1);
  const size_t memory = device_->used_memory();
  const engine::OnGpu placed(ensemble, *device_);
  EXPECT_EQ(placed->predictions(events.validation.features).values,
            ensemble.predictions(events.validation.features).values);
  EXPECT_EQ(device_->used_memory(), memory);
  EXPECT_THAT(
      dynamic_cast<const engine::Ensemble&>(*placed).mean_predictions(features, folds).values,
      testing::Pointwise(testing::NanSensitiveDoubleNear(1e-6),
                         ensemble.mean_predictions(features, folds).values));
  EXPECT_GT(device_->used_memory(), memory);
  limit_host_threads(0);
}

}  // namespace
}  // namespace lockstep::test
