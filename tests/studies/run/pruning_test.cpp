// These tests cover studies that train in rounds, and those with several objectives.
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class PrunedRuns : public StudyOnEachBackend {
 protected:
  results::StudySummary run(const std::string& search, const std::string& database = "study.db") {
    const studies::Study study = workspace_.load(
        {"precision=" + GetParam().precision, "space.epochs=9", "search={" + search + "}"});
    return workspace_.run(study, *device_, database);
  }
};
INSTANTIATE_TEST_SUITE_P(, PrunedRuns, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(PrunedRuns, TheBestSurviveEachRoundAndEndAsIfNeverPaused) {
  run("method: sobol, trials: 18, population: 18", "whole.db");
  run("method: sobol, trials: 18, population: 18, pruning: halving");
  EXPECT_THAT(
      workspace_.query("SELECT state, json_extract(metrics, '$.epochs_run') AS epochs, count(*) "
                       "FROM trials GROUP BY 1, 2 ORDER BY 2"),
      ElementsAre("pruned|1.0|12", "pruned|3.0|4", "complete|9.0|2"));
  EXPECT_EQ(
      workspace_.query(
          "SELECT trial FROM trials WHERE json_extract(metrics, '$.epochs_run') > 1 ORDER BY 1"),
      workspace_.query("SELECT trial FROM (SELECT trial FROM curves WHERE metric = 'auc' AND "
                       "step = 1 ORDER BY value DESC, trial LIMIT 6) ORDER BY 1",
                       "whole.db"));
  const Names whole = workspace_.query("SELECT trial, score, metrics FROM trials", "whole.db");
  EXPECT_THAT(workspace_.query("SELECT trial, score, metrics FROM trials WHERE state = 'complete'"),
              testing::IsSubsetOf(whole));
}

TEST_P(PrunedRuns, OverEventsSurvivorsStartTheNextRoundFromWhatTheyLearnt) {
  const std::string search = "method: sobol, trials: 9, population: 9";
  run(search, "whole.db");
  const results::StudySummary summary = run(search + ", pruning: halving, resource: events");
  EXPECT_THAT(
      workspace_.query("SELECT round(9 * (json_extract(metrics, '$.training_share'))), count(*) "
                       "FROM trials WHERE state = 'pruned' GROUP BY 1"),
      ElementsAre("1.0|6", "3.0|2"));
  const std::string first_loss = fmt::format(
      "SELECT value FROM curves WHERE metric = 'train_loss' AND step = 1 AND trial = {}",
      summary.best.value().number);
  EXPECT_LT(std::stod(workspace_.query(first_loss).at(0)),
            std::stod(workspace_.query(first_loss, "whole.db").at(0)));
}

TEST_P(PrunedRuns, APbtChildGoesOnFromItsParentsWeightsUnderOtherSettings) {
  const results::StudySummary summary = run("method: pbt, trials: 12, population: 8, rounds: 3");
  EXPECT_EQ(summary.counts.complete, 8);
  EXPECT_EQ(summary.counts.pruned, 4);
  EXPECT_THAT(
      workspace_.query(
          "SELECT child.trial, json_extract(child.config, '$.hidden') = "
          "json_extract(parent.config, '$.hidden'), "
          "child.config != parent.config, (SELECT count(*) FROM curves a JOIN curves b "
          "USING (metric, step, value) WHERE metric = 'train_loss' AND a.trial = child.trial AND "
          "b.trial = parent.trial) FROM trials child JOIN trials parent "
          "ON child.parent = parent.trial ORDER BY 1"),
      ElementsAre("8|1|1|3", "9|1|1|3", "10|1|1|6", "11|1|1|6"));
}

TEST(PrunedRun, ALargerBudgetOrAnInterruptLeadsToTheTrialsOfOneRun) {
  for (const std::string method : {"halving", "hyperband", "pbt", "tpe, pruning: halving"}) {
    Workspace workspace;
    const auto search = [&](int trials) {
      return fmt::format(
          "search={{population: 9, rounds: 3, keep_models: 2, trials: {}, method: {}}}", trials,
          method);
    };
    EXPECT_EQ(workspace.run({search(30)}, "whole.db").counts.total(), 30) << method;
    EXPECT_EQ(workspace.run({search(16)}).counts.total(), 16) << method;
    const auto device = engine::open_device({"cpu", 1}, workspace.collect_warnings());
    EXPECT_EQ(
        workspace.run(workspace.load({search(30)}), *device, "study.db", Countdown(9)).stop_reason,
        "interrupted");
    workspace.run({search(30)});
    EXPECT_EQ(workspace.history(), workspace.history("whole.db")) << method;
  }
}

TEST(PrunedRun, HoweverShortTheTimeOneTrialCompletes) {
  Workspace workspace;
  for (const std::string method : {"halving", "hyperband", "pbt"}) {
    const results::StudySummary summary =
        workspace.run({"search={seconds: 1e-6, method: " + method + "}"}, method);
    EXPECT_GE(summary.counts.complete, 1) << method;
    EXPECT_EQ(summary.stop_reason, "time budget reached");
  }
}

TEST(SeveralObjectives, TheFrontHoldsTheTrialsThatNoneBeatsInBothAndKeepsTheirModels) {
  Workspace workspace;
  const results::StudySummary summary = workspace.run(
      {"objective=[auc, parameters]", "search={trials: 48, population: 16, keep_models: 1}"});
  Names front;
  for (const results::Trial& trial : summary.pareto) front.push_back(std::to_string(trial.number));
  EXPECT_GT(front.size(), 1);
  EXPECT_EQ(
      front,
      workspace.query(
          "WITH t AS (SELECT trial, score, json_extract(metrics, '$.parameters') AS size FROM "
          "trials) SELECT trial FROM t a WHERE NOT EXISTS (SELECT 1 FROM t b WHERE "
          "b.score >= a.score AND b.size <= a.size AND (b.score > a.score OR b.size "
          "< a.size OR b.trial < a.trial)) ORDER BY score DESC"));
  EXPECT_THAT(workspace.query("SELECT trial FROM models"), testing::IsSupersetOf(front));
}

}  // namespace
}  // namespace lockstep::test
