// These tests cover cross-validation, the ways to split, and predictions out of fold.
#include <map>
#include <set>

#include "studies/inference/predict.hpp"
#include "tests/support/reference/metrics.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

// `x` tells which row an event was: `key` is the column to split by.
std::string keyed(const std::function<std::string(int)>& key) {
  return table("x,key,y", 120,
               [&](int i) { return fmt::format("{}.5,{},{}", i, key(i), i / 5 % 2); });
}

std::set<int> rows_in(const engine::Sample& sample) {
  const Numbers& x = sample.features.column("x").numbers;
  return {x.begin(), x.end()};
}

class CrossValidation : public StudyTest {
 protected:
  engine::Events split(const std::string& csv, const std::string& keys) {
    return workspace_.load_table(csv, "target: y, split: {" + keys + "}").events;
  }

  Table predict(studies::PredictRequest request) {
    request.database = workspace_.path("study.db");
    request.data = workspace_.path(request.data);
    return studies::predict_file(request, workspace_.collect_warnings());
  }
};

TEST_F(CrossValidation, EachEventValidatesOnceAndTheClassesAreSpreadEvenly) {
  const engine::Events events = split(keyed([](int) { return "0"; }), "folds: 4, test: 0.2");
  std::set<int> seen = rows_in(events.test);
  for (int fold = 0; fold < 4; ++fold) {
    EXPECT_THAT(events.validation_of(fold).class_counts(2), ElementsAre(12, 12));
    std::set<int> rows = rows_in(events.validation_of(fold));
    seen.insert(rows.begin(), rows.end());
    rows.merge(rows_in(events.training_of(fold)));
    EXPECT_EQ(events.training_of(fold).size(), 72);
    EXPECT_EQ(rows, rows_in(events.train));
  }
  EXPECT_EQ(seen.size(), 120);
}

TEST_F(CrossValidation, AGroupStaysOnOneSideAndIsNoFeature) {
  const engine::Events events =
      split(keyed([](int i) { return fmt::format("g{}", i % 20); }), "folds: 4, group: key");
  EXPECT_THAT(names_of(events.train.features.columns), ElementsAre("x"));
  std::map<int, std::set<int>> sides;
  for (int side = 0; side <= 4; ++side) {
    const std::set<int> rows = rows_in(side == 4 ? events.test : events.validation_of(side));
    EXPECT_EQ(rows.size(), 24);
    for (const int row : rows) sides[row % 20].insert(side);
  }
  for (const auto& [group, found] : sides) EXPECT_EQ(found.size(), 1) << group;
}

TEST_F(CrossValidation, ByTimeAModelIsScoredOnlyOnWhatComesLater) {
  const std::string backwards = keyed([](int i) { return fmt::format("{}-06-30", 2100 - i); });
  const auto span_of = [](const engine::Sample& sample) {
    return fmt::format("{}-{}", *rows_in(sample).rbegin(), *rows_in(sample).begin());
  };
  const engine::Events once = split(backwards, "time: key, validation: 0.25, test: 0.25");
  EXPECT_THAT((Names{span_of(once.train), span_of(once.validation), span_of(once.test)}),
              ElementsAre("119-60", "59-30", "29-0"));
  const engine::Events folds = split(backwards, "time: key, folds: 2, test: 0.25");
  EXPECT_THAT((Names{span_of(folds.training_of(0)), span_of(folds.validation_of(0)),
                     span_of(folds.training_of(1)), span_of(folds.validation_of(1))}),
              ElementsAre("119-90", "89-60", "119-60", "59-30"));
}

TEST_F(CrossValidation, AnEventNumberGivesItsFoldEvenPastWhatADoubleHolds) {
  const engine::Events events = split(keyed([](int i) { return std::to_string((3ULL << 60) + i); }),
                                      "folds: 3, test: 0, event_number: key");
  for (int fold = 0; fold < 3; ++fold) {
    EXPECT_EQ(events.validation_of(fold).size(), 40);
    for (const int row : rows_in(events.validation_of(fold))) EXPECT_EQ(row % 3, fold);
  }
}

TEST_F(CrossValidation, SplitsThatCannotWorkAreRefused) {
  const auto refused = [&](const std::string& cell, const std::string& keys) {
    return refusal([&] { split(keyed([&](int i) { return i == 7 ? cell : "2"; }), keys); });
  };
  EXPECT_THAT(refused("", "group: key"), says({"line 9", "cell is missing"}));
  EXPECT_THAT(refused("2", "group: key"), says({"too few different values"}));
  EXPECT_THAT(refused("1.5", "folds: 2, event_number: key"),
              says({"line 9", "not an event number"}));
  EXPECT_THAT(refused("4", "folds: 2, test: 0, event_number: key"),
              says({"of 2 folds", "no events"}));
  EXPECT_THAT(refused("2", "group: key, time: x"), says({"Keep one"}));
  EXPECT_THAT(refused("2", "folds: 2, validation: 0.1"), says({"Keep one"}));
}

TEST_F(CrossValidation, PredictionsOutOfFoldReproduceTheCrossValidatedScore) {
  const Names overrides{"data.split={folds: 3, test: 0}", "search.trials=3", "final.seeds=2"};
  const engine::Events events = workspace_.load(overrides).events;
  const results::StudySummary summary = workspace_.run(overrides);
  const auto mean_loss = [&](const Table& predictions) {
    double sum = 0;
    for (int fold = 0; fold < 3; ++fold) {
      const Table held_out = predictions.select(events.folds.validation_rows(fold));
      sum += engine::value_of(
          reference_metrics(events.target, events.validation_of(fold), held_out), "log_loss");
    }
    return sum / 3;
  };
  const results::Trial best = summary.best.value();
  EXPECT_NEAR(
      mean_loss(predict({.data = "events.csv", .model = {best.number}, .out_of_fold = true})),
      engine::value_of(best.metrics, "log_loss"), 1e-5);
  const double out_of_fold = mean_loss(predict({.data = "events.csv", .out_of_fold = true}));
  EXPECT_NEAR(out_of_fold,
              engine::value_of(summary.final_evaluation.value().ensemble.validation, "log_loss"),
              1e-5);
  EXPECT_GT(std::abs(mean_loss(predict({.data = "events.csv"})) - out_of_fold), 1e-4);
}

// The folds disagree about the sign of the slope, so the answer tells which model gave it.
TEST_F(CrossValidation, ANewEventIsPredictedByTheModelThatItsNumberPicks) {
  workspace_.load_table(table("x,event,y", 80,
                              [](int i) {
                                const double x = i / 2 % 8 - 3.5;
                                return fmt::format("{},{},{}", x, i, i % 2 == 0 ? x : -x);
                              }),
                        "target: y, split: {folds: 2, test: 0, event_number: event}");
  workspace_.run({"space={hidden: [], epochs: 1, batch_size: 1, learning_rate: 0.1}"});
  workspace_.write("new.csv", "event,x,id\n1000,3,007\n1001,3,1e3\n");
  const Table found = predict({.data = "new.csv", .out_of_fold = true, .kept = {"id", "event"}});
  EXPECT_THAT(names_of(found.columns), ElementsAre("id", "event", "prediction"));
  EXPECT_THAT((Names{found.columns[0].text(0), found.columns[0].text(1)}),
              ElementsAre("007", "1e3"));
  EXPECT_THAT(found.column("prediction").numbers,
              ElementsAre(testing::DoubleNear(-3, 0.5), testing::DoubleNear(3, 0.5)));
}

TEST_F(CrossValidation, RowsThatCannotBeRecognisedAreCounted) {
  workspace_.load_table(
      table("x,y", 40, [](int i) { return fmt::format("{}.5,{}", i / 2, i % 2); }),
      "target: y, split: {folds: 2}");
  workspace_.run();
  predict({.data = "events.csv", .out_of_fold = true});
  EXPECT_THAT(workspace_.warnings(), IsEmpty());
  workspace_.write("new.csv", "x\n7.5\n0.5\n0.5001\n");
  predict({.data = "new.csv", .out_of_fold = true});
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"1 of 3 rows are not among the study's"}),
                                                 says({"2 of 3 rows share their features"})));
}

TEST_F(CrossValidation, OutOfFoldSaysWhereItCannotKeepItsPromise) {
  workspace_.run();
  EXPECT_THAT(refusal([&] { predict({.data = "events.csv", .out_of_fold = true}); }),
              says({"needs cross-validation"}));
  EXPECT_THAT(refusal([&] { predict({.data = "events.csv", .kept = {"pt3"}}); }),
              says({"no column \"pt3\""}));
  workspace_.run({"name=forward", "data.split={folds: 2, test: 0, time: eta1}"});
  EXPECT_EQ(predict({.data = "events.csv", .out_of_fold = true}).columns[0].count_missing(), 100);
  EXPECT_THAT(workspace_.warnings(), Contains(says({"trained on 100 of 300 rows"})));
}

}  // namespace
}  // namespace lockstep::test
