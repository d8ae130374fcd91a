// This test raises a signal while kernels run. The emulated GPU cannot take one.
#include "base/system/stopwatch.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

class Soon final : public kernels::StopSignal {
 public:
  bool raised() const override { return clock_.seconds() > 0.05; }

 private:
  Stopwatch clock_;
};

class Stopping : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(, Stopping, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Stopping, ASignalReachesRunningKernelsAndTheNextCallGoesOn) {
  std::vector<search::Config> configs;
  for (const int batch_size : {1, 16, 64}) {
    for (const search::Layers& hidden :
         {search::Layers{8}, search::Layers{64, 32}, search::Layers{128, 128}}) {
      configs.push_back(
          mlp_config({{"hidden", hidden}, {"batch_size", batch_size}, {"epochs", 100000}}));
    }
  }
  const auto trainer = prepare(make_events({}), "auc");
  const auto population = trainer->pack(fresh(configs));
  population->advance(engine::Population::kToTheEnd, Soon());
  for (const engine::Evaluation& evaluation : population->evaluate()) {
    EXPECT_EQ(evaluation.state, engine::Evaluation::State::kUnfinished);
  }

  const auto next = train_to_end(*trainer, fresh({mlp_config()}));
  EXPECT_EQ(next->evaluate()[0].state, engine::Evaluation::State::kComplete);
}

}  // namespace
}  // namespace lockstep::test
