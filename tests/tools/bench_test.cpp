// These tests check how the benchmark counts work, and that it fails unless the networks learn.
#include <gmock/gmock.h>

#include <set>

#include "lockstep/engine/devices.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Bench : public testing::Test {
 protected:
  // Returns 3-4-1 networks on 200 events.
  static TrainingCase small(size_t networks, double rate) {
    const TrainingSettings training{.batch_size = 20, .min_rate = rate, .max_rate = rate};
    return {.events = {.function = TargetFunction::kSign,
                       .inputs = 3,
                       .training = 200,
                       .validation = 100},
            .networks = learning_rate_scan({networks, search::Layers{4}}, training),
            .thresholds = {{1, 0.5}},
            .epochs = 3};
  }

  std::unique_ptr<kernels::Device> device_ = engine::open_device({"cpu", 1}, {});
  BenchContext context_{*device_, "auto", {}};
};

TEST_F(Bench, CountsTheWorkOfEveryWaveAndCase) {
  const size_t networks = device_->properties().wave_size + 1;
  const Timing timing =
      time_epochs("small", std::vector{small(networks, 0.1), small(2, 0.1)}, context_);
  EXPECT_EQ(timing.losses.size(), networks + 2);
  EXPECT_EQ(timing.updates, (networks + 2) * 200 * (4 * 4 + 5));
  EXPECT_EQ(timing.flops, (networks + 2) * 200 * (4 * 12 + 6 * 4));
}

TEST_F(Bench, AWholeRunCountsEveryEpoch) {
  EXPECT_EQ(time_end_to_end("small", small(2, 0.1), context_).updates, 3 * 2 * 200 * 21);
}

TEST_F(Bench, FailsUnlessTheNetworksLearn) {
  EXPECT_THAT([&] { time_end_to_end("still", small(2, 1e-9), context_); },
              ThrowsMessage<std::runtime_error>(HasSubstr("did not learn: 0 of 2 networks")));
}

TEST_F(Bench, ANetworkThatDivergesAddsNoWork) {
  TrainingCase training_case = small(2, 0.1);
  training_case.networks[0].set("learning_rate", 1e30);
  training_case.thresholds = {{0.5, 0.5}};
  EXPECT_EQ(time_end_to_end("half", training_case, context_).updates, 3 * 200 * 21);
}

TEST(BenchThresholds, ALossThatIsNotANumberPassesNone) {
  const std::vector<double> losses{0.1, NAN, 0.2};
  EXPECT_NO_THROW(require_learning("most", losses, {{LossThreshold{0.6, 0.5}}}));
  EXPECT_THROW(require_learning("most", losses, {{LossThreshold{0.7, 0.5}}}), std::runtime_error);
}

TEST(BenchWorkloads, RealisticHasEveryKindOfTrainingInEachCase) {
  for (const TrainingCase& training_case : find_named(workloads(), "realistic")->cases(32)) {
    std::map<std::string, std::set<search::Value>> seen;
    for (const search::Config& network : training_case.networks) {
      for (const auto& [name, value] : network.entries()) seen[name].insert(value);
    }
    EXPECT_EQ(seen["activation"].size(), 7);
    EXPECT_EQ(seen["batch_size"].size(), 7);
    EXPECT_EQ(*seen["batch_size"].begin(), search::Value(int64_t{16}));
    EXPECT_EQ(*seen["batch_size"].rbegin(), search::Value(int64_t{1024}));
    EXPECT_THAT(seen["optimizer"], ElementsAre(search::Value("adam"), search::Value("sgd")));
    for (const char* name : {"momentum", "weight_decay", "dropout"}) {
      EXPECT_GT(seen[name].size(), 1) << name;
    }
  }
}

}  // namespace
}  // namespace lockstep::bench
