// These tests check what a time budget does to trials that would take far longer than it allows.
#include "results/store/database/sqlite.hpp"
#include "tests/support/small_studies.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class TimeBudgets : public StudyOnEachBackend {
 protected:
  results::StudySummary run(const Names& overrides) {
    return workspace_.run(workspace_.load(overrides), *device_, "study.db");
  }
};
INSTANTIATE_TEST_SUITE_P(, TimeBudgets, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(TimeBudgets, TheFirstNetworksAreCutShortAndStillGiveAModel) {
  for (const std::string pruning : {"none", "halving"}) {
    const results::StudySummary summary =
        run({"name=" + pruning,
             "space={hidden: [256, 256], batch_size: 4, epochs: 100000, learning_rate: {min: 1e-4, "
             "max: 1e-3}}",
             "data.split={folds: 2}",
             "search={seconds: 0.01, population: 9, pruning: " + pruning + "}"});
    EXPECT_EQ(summary.stop_reason, "time budget reached");
    EXPECT_EQ(engine::value_of(summary.best.value().metrics, results::kCutShort), 1);
    EXPECT_GE(engine::value_of(summary.best.value().metrics, "epochs_run"), 1);
    EXPECT_GT(engine::value_of(summary.test, "auc"), 0.5);
    EXPECT_THAT(summary.warnings, Contains(says({"only partly trained"})));
  }
}

TEST_P(TimeBudgets, ALargerBudgetTrainsThoseAgain) {
  run({});
  const Names whole = workspace_.history();
  results::sqlite::Connection(workspace_.path("study.db"), false)
      .execute(
          "UPDATE trial_rows SET score = 0.5, metrics = json_set(metrics, '$.cut_short', 1); "
          "UPDATE runs SET seconds = 5");
  EXPECT_EQ(run({"search.seconds=2"}).best.value().score, 0.5);
  run({"search.seconds=1e6"});
  EXPECT_EQ(workspace_.history(), whole);
}

TEST_P(TimeBudgets, ASamplerStopsWithAnErrorAndKeepsItsCheckpoint) {
  workspace_.write("study.yaml", kSmallChains);
  EXPECT_THAT(
      [&] {
        run({"sampler.warmup=1000000", "space.leapfrog_steps=200", "search.seconds=0.01"});
      },
      testing::ThrowsMessage<std::runtime_error>(says({"time ran out", "search.seconds"})));
  EXPECT_THAT(workspace_.query("SELECT count(*) > 0 FROM checkpoints"), Each("1"));
}

}  // namespace
}  // namespace lockstep::test
