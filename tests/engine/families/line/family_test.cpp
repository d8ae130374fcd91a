// A family that only the registry knows works with everything above the engine.
#include "tests/engine/families/line/family.hpp"

#include "lockstep/lockstep.hpp"
#include "studies/config/reference.hpp"
#include "studies/config/study_file.hpp"
#include "studies/queries/feature_importance.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class LineFamily : public testing::Test {
 protected:
  // The events follow y = 3 x, with x from -2 to 2.
  LineFamily() {
    engine::families().push_back(engine::line::entry());
    workspace_.write("line.csv", table("x,y", 200, [](int row) {
                       const double x = 2 * std::sin(row);
                       return fmt::format("{},{}", x, 3 * x);
                     }));
    workspace_.write(
        "line.yaml",
        "{model: line, data: {path: line.csv, target: y}, search: {trials: 12}, space: "
        "{learning_rate: {min: 0.001, max: 0.5, log: true}}}");
  }
  ~LineFamily() override { engine::families().pop_back(); }

  results::StudySummary run(const Names& overrides, const std::string& database = "study.db") {
    return run_study_file(workspace_.path("line.yaml"), {.database = workspace_.path(database),
                                                         .overrides = overrides,
                                                         .device = {"cpu"},
                                                         .warn = workspace_.collect_warnings()});
  }

  double prediction_at_one() const {
    const Table events{{{.name = "x", .numbers = std::vector<double>{1}}}};
    return predict_table(events, {workspace_.path("study.db")}).columns.at(0).numbers[0];
  }

  Workspace workspace_;
};

TEST_F(LineFamily, IsSearchedStoredAndAppliedToNewEvents) {
  EXPECT_EQ(run({}).counts.complete, 12);
  EXPECT_NEAR(prediction_at_one(), 3, 1e-3);
}

// Only one model is kept, since a trial that was once the best has gained intervals.
TEST_F(LineFamily, ResumesWithTheTrialsOfAnUnbrokenRun) {
  run({"search.keep_models=1", "search.trials=5"});
  run({"search.keep_models=1"});
  run({"search.keep_models=1"}, "whole.db");
  EXPECT_EQ(workspace_.history(), workspace_.history("whole.db"));
}

TEST_F(LineFamily, IsPrunedCrossValidatedAndEnsembled) {
  const results::StudySummary summary =
      run({"search={method: halving, trials: 27, population: 27}", "data.split.folds=3",
           "final={finalists: 2, seeds: 1}"});
  EXPECT_GT(summary.counts.pruned, 0);
  EXPECT_TRUE(summary.final_evaluation.has_value());
  EXPECT_NEAR(prediction_at_one(), 3, 1e-3);
}

TEST_F(LineFamily, HasFeatureImportanceThoughItIsNoNetwork) {
  const studies::Study study =
      studies::load_study(workspace_.path("line.yaml"), {}, workspace_.collect_warnings());
  const auto model = engine::model_from_json(
      {{"family", "line"}, {"target", study.events.target.json()}, {"feature", "x"}, {"slope", 3}});
  const studies::FeatureImportance found = studies::rank_features(study, *model, 1000, 2, {}, {});
  EXPECT_NEAR(found.score.value, 0, 1e-5);
  EXPECT_GT(found.ranking.at(0).loss, 3);  // Shuffling x gives an RMSE of about 6.
}

TEST_F(LineFamily, IsRefusedWhatItsSpecDoesNotOffer) {
  EXPECT_THAT(refusal([&] {
                run({"search.method=halving", "search.resource=events"});
              }),
              says({"line needs all events", "epochs"}));
  EXPECT_THAT(refusal([&] { run({"space.hidden=[4]"}); }), says({"belongs to model: mlp"}));
  EXPECT_THAT(refusal([&] {
                run({"data.task=classification", "data.target=y > 0", "data.features=[x]"});
              }),
              says({"line", "classification"}));
}

TEST_F(LineFamily, HasASectionInTheReference) {
  EXPECT_THAT(studies::reference_page(), says({"## Model `line`", "A line through the origin."}));
}

}  // namespace
}  // namespace lockstep::test
