#include "results/store/database/sqlite.hpp"
#include "results/store/study_lock.hpp"
#include "studies/dataset/toy.hpp"
#include "tests/support/workspace.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::test {
namespace {

class Runs : public StudyOnEachBackend {
 protected:
  studies::Study load(Names overrides = {}) {
    overrides.push_back("precision=" + GetParam().precision);
    return workspace_.load(overrides);
  }
};
INSTANTIATE_TEST_SUITE_P(, Runs, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Runs, StoppingAndGoingOnGivesTheTrialsOfOneRun) {
  for (const std::string method : {"random", "grid", "hill_climb", "tpe"}) {
    const auto run = [&](int trials, const std::string& database) {
      const studies::Study study = load({"search.method=" + method, "search.population=12",
                                         fmt::format("search.trials={}", trials)});
      return workspace_.run(study, *device_, database);
    };
    const results::StudySummary whole = run(64, method);
    EXPECT_EQ(run(32, method + "-parts").counts.total(), 32);
    const results::StudySummary parts = run(64, method + "-parts");
    EXPECT_EQ(workspace_.history(method + "-parts"), workspace_.history(method));
    EXPECT_EQ(engine::value_of(parts.test, "auc"), engine::value_of(whole.test, "auc"));
  }
}

TEST_P(Runs, ATimedStudyIsAPrefixThatATrialBudgetReplays) {
  const results::StudySummary timed =
      workspace_.run(load({"search.trials=null", "search.seconds=0.1"}), *device_, "timed.db");
  EXPECT_EQ(timed.stop_reason, "time budget reached");
  workspace_.run(load({fmt::format("search.trials={}", timed.counts.total())}), *device_,
                 "replay.db");
  EXPECT_EQ(workspace_.history("timed.db"), workspace_.history("replay.db"));
}

using RunLoop = StudyTest;

TEST_F(RunLoop, AnInterruptAtAnyPointResumesWithOnlyWhatIsLeft) {
  const studies::Study study = workspace_.load({"search.method=grid"});
  const auto device = engine::open_device({"cpu", 1}, workspace_.collect_warnings());
  workspace_.run(study, *device, "whole.db");
  for (int polls = 0; polls < 36; polls += 5) {
    const std::string name = fmt::format("{}.db", polls);
    const results::StudySummary first = workspace_.run(study, *device, name, Countdown(polls));
    ASSERT_EQ(first.stop_reason, "interrupted");
    const std::string earlier = "SELECT trial, seconds FROM trial_rows WHERE run_id = 1";
    const Names kept = workspace_.query(earlier, name);
    EXPECT_EQ(kept.size(), first.counts.complete);
    workspace_.run(study, *device, name);
    EXPECT_EQ(workspace_.query(earlier, name), kept);
    EXPECT_EQ(workspace_.history(name), workspace_.history("whole.db"));
  }
}

TEST_F(RunLoop, AFailedWriteEndsTheRunWithItsCauseAndKeepsTheWavesBeforeIt) {
  workspace_.run({"search.trials=18"}, "whole.db");
  for (const std::string budget : {"search.trials=18", "search.trials=1e9"}) {
    workspace_.run({"search.trials=1"}, budget);
    results::sqlite::Connection db(workspace_.path(budget), false);
    db.execute(
        "CREATE TRIGGER fault BEFORE INSERT ON curve_rows WHEN new.trial = 14 "
        "BEGIN SELECT raise(ABORT, 'no room'); END");
    EXPECT_THAT([&] { workspace_.run({budget}, budget); },
                testing::ThrowsMessage<std::runtime_error>(says({budget, "no room"})));
    EXPECT_THAT(workspace_.query("SELECT count(score) FROM trials", budget), ElementsAre("12"));
    db.execute("DROP TRIGGER fault");
    workspace_.run({"search.trials=18"}, budget);
    EXPECT_EQ(workspace_.history(budget), workspace_.history("whole.db"));
  }
}

TEST_F(RunLoop, ASmallSpaceIsExhausted) {
  for (const std::string method : {"random", "grid", "hill_climb"}) {
    const results::StudySummary summary = workspace_.run(
        {"space={epochs: {min: 1, max: 5}}", "search={trials: 20, method: " + method + "}"},
        method);
    EXPECT_EQ(summary.counts.complete, 5);
    EXPECT_EQ(summary.stop_reason, "space exhausted");
  }
}

TEST_F(RunLoop, AnotherStudyUnderTheSameNameIsRefusedWithTheWayOut) {
  workspace_.run();
  const Names before = workspace_.history();
  const auto refused = [&](const Names& overrides) {
    return refusal([&] { workspace_.run(overrides); });
  };
  EXPECT_THAT(refused({"space.epochs=4"}),
              says({"space.epochs was 3 and is now 4", "--set name=", "--db"}));
  EXPECT_THAT(refused({"space.patience=2"}), says({"space.patience was the default and is now 2"}));
  EXPECT_THAT(refused({"seed=4"}), says({"seed was 3"}));
  EXPECT_THAT(refused({"objective=accuracy"}), says({"objective was \"auc\""}));
  EXPECT_THAT(refused({"search.population=7"}), says({"search.population"}));
  EXPECT_THAT(refused({"data.ignore=eta1"}), says({"the events differ", "data.features was"}));

  const std::string moved = workspace_.write("moved.csv", workspace_.read("events.csv"));
  EXPECT_EQ(workspace_.run({"data.path=" + moved}).counts.total(), 12);
  std::string edited = workspace_.read("events.csv");
  workspace_.write("events.csv", edited.insert(edited.find('\n') + 1, "1"));
  EXPECT_THAT(refused({}), says({"the events differ"}));
  EXPECT_EQ(workspace_.history(), before);
}

TEST_F(RunLoop, FailedTrialsAreNeverBestOrParents) {
  const results::StudySummary summary = workspace_.run(
      {"space.optimizer=sgd", "space.activation=linear", "space.learning_rate=[0.1, 1e20]"});
  EXPECT_GT(summary.counts.failed, 0);
  EXPECT_EQ(summary.best.value_or(results::Trial()).config.real("learning_rate"), 0.1);
  EXPECT_THAT(workspace_.query(
                  "SELECT DISTINCT state FROM trials WHERE trial IN (SELECT parent FROM trials)"),
              ElementsAre("complete"));
  EXPECT_THAT(
      workspace_.query("SELECT DISTINCT score, reason FROM trial_rows WHERE state = 'failed'"),
      ElementsAre("|training diverged in epoch 1"));
}

TEST_F(RunLoop, IfAllTrialsFailTheErrorSaysWhy) {
  const Names wild{"space.optimizer=sgd", "space.activation=linear", "space.learning_rate=1e20"};
  EXPECT_THAT([&] { workspace_.run(wild); },
              testing::ThrowsMessage<std::runtime_error>(says({"12 failed", "diverged", "1e+20"})));
}

TEST_F(RunLoop, AnAucThatNegativeWeightsPushOutOfRangeIsFlagged) {
  workspace_.write("valid.csv", "x,y,w\n3,1,1\n2,0,1\n1,1,-0.5\n");
  workspace_.load_table("x,y,w\n1,0,1\n2,0,1\n3,1,1\n4,1,1\n",
                        "target: y, weight: w, validation: valid.csv, split: {test: 0}");
  const results::StudySummary summary = workspace_.run({"space.hidden=[]"});
  EXPECT_EQ(engine::value_of(summary.best.value_or(results::Trial()).metrics, "out_of_range"), 1);
  EXPECT_THAT(workspace_.warnings(), Contains(says({"auc of trial 0", "negative weights"})));
}

TEST_F(RunLoop, TestEventsChooseNothing) {
  const auto run_with_test = [&](size_t events, const std::string& name) {
    const std::string test = workspace_.path(name + ".csv");
    cli::save_csv(studies::generate_toy_events(events, 2), test);
    return engine::value_of(workspace_.run({"data.test=" + test}, name).test, "log_loss");
  };
  EXPECT_NE(run_with_test(20, "a.db"), run_with_test(100, "b.db"));
  EXPECT_EQ(workspace_.history("a.db"), workspace_.history("b.db"));
}

TEST_F(RunLoop, ASecondRunOfOneStudyIsRefusedWhileTheFirstLasts) {
  {
    const results::StudyLock first(workspace_.path("study.db"), "toy");
    EXPECT_THAT(refusal([&] { workspace_.run(); }),
                says({"another process is running study \"toy\""}));
    EXPECT_EQ(workspace_.run({"name=other"}).counts.complete, 12);
  }
  EXPECT_EQ(workspace_.run().counts.complete, 12);
}

TEST_F(RunLoop, ATimedStudyFillsTheGapsThatAnInterruptLeft) {
  workspace_.run({"search.trials=6"});
  const Names whole = workspace_.history();
  results::sqlite::Connection(workspace_.path("study.db"), false)
      .execute(
          "DELETE FROM trial_rows WHERE trial = 2; DELETE FROM curve_rows WHERE trial = 2;"
          "DELETE FROM models WHERE trial = 2");
  EXPECT_EQ(workspace_.run({"search.seconds=1e-9"}).stop_reason, "time budget reached");
  EXPECT_EQ(workspace_.history(), whole);
}

}  // namespace
}  // namespace lockstep::test
