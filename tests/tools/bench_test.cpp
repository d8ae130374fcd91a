#include <gmock/gmock.h>

#include <set>

#include "lockstep/engine/devices.hpp"
#include "tools/bench/networks.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Bench : public testing::Test {
 protected:
  // Networks of 3-4-1 on 200 events.
  static Exercise small(size_t networks, double rate) {
    const Training training{.batch_size = 20, .lowest_rate = rate, .highest_rate = rate};
    return {.events = {.rule = Rule::kSign, .inputs = 3, .training = 200, .validation = 100},
            .networks = trained_alike({networks, Layers{4}}, training),
            .bars = {{1, 0.5}},
            .epochs = 3};
  }

  std::unique_ptr<kernels::Device> device_ = open_device({"cpu", 1}, {});
  Rig rig_{*device_, "auto", {}};
};

TEST_F(Bench, CountsTheWorkOfEveryWaveAndExercise) {
  const size_t networks = device_->properties().wave_size + 1;
  const Timing timing =
      time_epochs("small", std::vector{small(networks, 0.1), small(2, 0.1)}, rig_);
  EXPECT_EQ(timing.losses.size(), networks + 2);
  EXPECT_EQ(timing.updates, (networks + 2) * 200 * (4 * 4 + 5));
  EXPECT_EQ(timing.flops, (networks + 2) * 200 * (4 * 12 + 6 * 4));
}

TEST_F(Bench, AWholeRunCountsEveryEpoch) {
  EXPECT_EQ(time_whole("small", small(2, 0.1), rig_).updates, 3 * 2 * 200 * 21);
}

TEST_F(Bench, FailsUnlessTheNetworksLearn) {
  EXPECT_THAT([&] { time_whole("still", small(2, 1e-9), rig_); },
              ThrowsMessage<std::runtime_error>(HasSubstr("did not learn: 0 of 2 networks")));
}

TEST_F(Bench, ANetworkThatDivergesAddsNoWork) {
  Exercise exercise = small(2, 0.1);
  exercise.networks[0].set("learning_rate", 1e30);
  exercise.bars = {{0.5, 0.5}};
  EXPECT_EQ(time_whole("half", exercise, rig_).updates, 3 * 200 * 21);
}

TEST(BenchBars, ALossThatIsNotANumberPassesNone) {
  const std::vector<double> losses{0.1, NAN, 0.2};
  EXPECT_NO_THROW(require_learning("most", losses, {{Bar{0.6, 0.5}}}));
  EXPECT_THROW(require_learning("most", losses, {{Bar{0.7, 0.5}}}), std::runtime_error);
}

TEST(BenchWorkloads, RealisticHasEveryKindOfTrainingOnEachEventSet) {
  for (const Exercise& exercise : find_named(workloads(), "realistic")->exercises(32)) {
    std::map<std::string, std::set<Value>> seen;
    for (const Config& network : exercise.networks) {
      for (const auto& [name, value] : network.entries()) seen[name].insert(value);
    }
    EXPECT_EQ(seen["activation"].size(), 7);
    EXPECT_EQ(seen["batch_size"].size(), 7);
    EXPECT_EQ(*seen["batch_size"].begin(), Value(int64_t{16}));
    EXPECT_EQ(*seen["batch_size"].rbegin(), Value(int64_t{1024}));
    EXPECT_THAT(seen["optimizer"], ElementsAre(Value("adam"), Value("sgd")));
    for (const char* name : {"momentum", "weight_decay", "dropout"}) {
      EXPECT_GT(seen[name].size(), 1) << name;
    }
  }
}

}  // namespace
}  // namespace lockstep::bench
