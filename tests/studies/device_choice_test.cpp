// These tests check which device `--device auto` picks for a study.
#include "studies/start.hpp"

#include "tests/support/samples.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class Forecast : public StudyTest {
 protected:
  bool picks_cpu(Names overrides, size_t threads = 8) {
    const Names usual{"search.method=random", "space.hidden=[[64, 32]]", "space.batch_size=64"};
    overrides.insert(overrides.begin(), usual.begin(), usual.end());
    return studies::is_sooner_on_cpu(workspace_.load(overrides), threads);
  }

  double gpu_seconds(int width, const std::string& precision) {
    const studies::Study study = workspace_.load({fmt::format("space.hidden=[[{0}, {0}]]", width),
                                                  "space.batch_size=64", "precision=" + precision});
    const search::Config config = search::make_random(study.space, {})->ask(1).front().config;
    return study.family->estimate_cost(config, study.events, study.settings).gpu_seconds;
  }
};

TEST_F(Forecast, AStudyThatEndsBeforeAGpuOpensStaysOnTheCpu) {
  EXPECT_TRUE(picks_cpu({"search.trials=256", "search.population=256", "space.epochs=10"}));
  EXPECT_FALSE(picks_cpu({"search.trials=256", "search.population=256", "space.epochs=5000"}));
}

TEST_F(Forecast, MoreThreadsMoveTheCrossover) {
  const Names study{"search.trials=256", "search.population=256", "space.epochs=300"};
  EXPECT_FALSE(picks_cpu(study, 1));
  EXPECT_TRUE(picks_cpu(study, 32));
}

TEST_F(Forecast, AFewOnlineNetworksStayOnTheCpuHoweverLongTheyTrain) {
  Names study{"search.trials=1000", "space.batch_size=1", "space.epochs=5000"};
  study.emplace_back("search.population=4");
  EXPECT_TRUE(picks_cpu(study));
  study.back() = "search.population=500";
  EXPECT_FALSE(picks_cpu(study));
}

TEST_F(Forecast, ATimeBudgetCutsTheStudyShort) {
  Names study{"search.trials=100000", "search.population=256", "space.epochs=100"};
  study.emplace_back("search.seconds=60");
  EXPECT_FALSE(picks_cpu(study));
  study.back() = "search.seconds=0.2";
  EXPECT_TRUE(picks_cpu(study));
}

// In a block, the time follows the weights. Through cuBLAS, it is mostly the launches'.
TEST_F(Forecast, OnlyTheNetworksThatGoThroughCublasGetItsSpeed) {
  EXPECT_GT(gpu_seconds(1024, "mixed"), 3 * gpu_seconds(512, "mixed"));
  EXPECT_LT(gpu_seconds(2048, "mixed"), gpu_seconds(512, "mixed"));
  EXPECT_GT(gpu_seconds(200, "float32"), 3 * gpu_seconds(100, "float32"));
  EXPECT_LT(gpu_seconds(2048, "float32"), gpu_seconds(512, "float32"));
}

TEST_F(Forecast, TuneExpectsLessOfAGpuWithoutTensorCoresOrWithSlowerMemory) {
  const studies::Study study = workspace_.load();
  const auto seconds_on = [&](bool has_tensor_cores, double bytes_per_second) {
    const kernels::DeviceProperties gpu{.is_gpu = true,
                                        .has_tensor_cores = has_tensor_cores,
                                        .bytes_per_second = bytes_per_second,
                                        .parallelism = 40};
    return dynamic_cast<const engine::Tunable&>(*study.family)
        .tune_space(study.events, {study.settings, Json::object(), gpu})
        .sizes.back()
        .seconds;
  };
  EXPECT_GT(seconds_on(false, 1e12), 1.5 * seconds_on(true, 1e12));
  EXPECT_DOUBLE_EQ(seconds_on(true, 0.25e12), 4 * seconds_on(true, 1e12));
}

TEST_F(Forecast, TheEventsAndTheDeviceFixABayesianNetworksWidth) {
  const auto networks_of = [&](size_t events, bool has_tensor_cores) {
    const engine::Events made = make_events({.train = events});
    const kernels::DeviceProperties gpu{.is_gpu = true, .has_tensor_cores = has_tensor_cores};
    const auto family = engine::create_family("bnn", nullptr);
    return dump(dynamic_cast<const engine::Tunable&>(*family)
                    .tune_space(made, {.settings = search::Config(),
                                       .given = Json::object(),
                                       .device = gpu,
                                       .has_budget = true})
                    .keys.at("space")
                    .at("hidden"));
  };
  EXPECT_EQ(networks_of(4000, true), "[[32,32,32],[32,32]]");
  EXPECT_EQ(networks_of(4000, false), "[[16,16,16],[16,16]]");
  EXPECT_EQ(networks_of(2000, true), "[[16,16,16],[16,16]]");
}

TEST_F(Forecast, MixedPrecisionNeedsTheGpu) {
  EXPECT_FALSE(picks_cpu({"search.trials=2", "precision=mixed"}));
}

}  // namespace
}  // namespace lockstep::test
