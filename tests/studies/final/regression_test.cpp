// These tests check that a regression predicts the number that its objective asks for.
#include "search/space/space.hpp"
#include "studies/inference/predict.hpp"
#include "studies/stored/record.hpp"
#include "studies/stored/stored_study.hpp"
#include "studies/tune/target_shape.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear;

class Regressions : public StudyTest {
 protected:
  // The feature x is uniform from 0 to 1, and z is noise.
  studies::Study with_target(const std::function<double(double)>& target_of, int rows = 2000) {
    return workspace_.load_table(table("x,z,y", rows, [&](int) {
      const double x = random_.uniform();
      const double z = random_.normal();
      return fmt::format("{},{},{}", x, z, target_of(x));
    }));
  }

  // Returns the ensemble's predictions at x = 0.25 and 0.75, and far below 0.
  std::vector<double> predictions_under(const std::string& name, Names keys) {
    keys.insert(keys.end(), {"name=" + name, "search.trials=2", "final={seeds: 1}",
                             "space={hidden: [8], epochs: 4, learning_rate: [0.01, 0.02]}"});
    workspace_.run(keys);
    const studies::PredictRequest request{
        .database = workspace_.path("study.db"),
        .data = workspace_.write("new.csv", "x,z\n0.25,0\n0.75,0\n-50,0\n")};
    const Table found = studies::predict_file(request, workspace_.collect_warnings());
    return found.columns[0].numbers.doubles();
  }

  double exponential() { return -std::log(1 - random_.uniform()); }

  double poisson(double mean) {
    int count = 0;
    while ((mean -= exponential()) > 0) ++count;
    return count;
  }

  engine::Task task_of(const std::function<double(double)>& target_of) {
    return with_target(target_of, 1000).events.target.task;
  }

  search::Random random_{3, kernels::Stream::kToy};
};

// The noise has a mean of 1, a median of ln 2 and a 0.9 quantile of ln 10. With 12,000 training
// rows, a network knows them to about 0.04, and that quantile to 0.1.
TEST_F(Regressions, TheObjectiveChoosesTheMeanTheMedianOrAQuantile) {
  with_target([&](double x) { return 4 * x - 3 + exponential(); }, 20000);
  const auto are_above_line_by = [](double offset, double margin) {
    return ElementsAre(DoubleNear(offset - 2, margin), DoubleNear(offset, margin), testing::_);
  };
  EXPECT_THAT(predictions_under("mean", {}), are_above_line_by(1, 0.15));
  EXPECT_THAT(predictions_under("median", {"objective=mae"}), are_above_line_by(std::log(2), 0.15));
  EXPECT_THAT(predictions_under("high", {"regression.quantile=0.9"}),
              are_above_line_by(std::log(10), 0.4));
}

TEST_F(Regressions, CountsKeepTheirMeanAndNeverGoNegative) {
  with_target([&](double x) { return poisson(4 * x * x); }, 20000);
  for (const std::string objective : {"poisson_deviance", "tweedie_deviance", "rmse"}) {
    EXPECT_THAT(
        predictions_under(objective, {"objective=" + objective, "regression.positive=true"}),
        ElementsAre(DoubleNear(0.25, 0.1), DoubleNear(2.25, 0.25),
                    testing::AllOf(testing::Gt(0), testing::Lt(0.1))))
        << objective;
  }
}

// The mean is flat, so only the features can tell the widths apart. A 90% interval of a normal
// distribution is 3.29 deviations wide.
TEST_F(Regressions, IntervalsAreAsWideAsEachRowsNoise) {
  with_target([&](double x) { return (0.2 + 2 * x) * random_.normal(); }, 20000);
  predictions_under("noise", {});
  const Table found = studies::predict_file({.database = workspace_.path("study.db"),
                                             .data = workspace_.path("new.csv"),
                                             .quantiles = {0.05, 0.95}},
                                            workspace_.collect_warnings());
  for (const auto& [row, deviation] : {std::pair(0, 0.7), std::pair(1, 1.7)}) {
    EXPECT_NEAR(found.column("q0.95").numbers[row] - found.column("q0.05").numbers[row],
                3.29 * deviation, 0.5 * deviation);
  }
}

TEST_F(Regressions, ATrialThatHasGainedIntervalsStillJoinsAnEnsemble) {
  with_target([&](double x) { return x + 0.1 * random_.normal(); });
  const Names keys{"space={hidden: [4], epochs: 3}", "final={seeds: 2}"};
  workspace_.run({keys[0]});
  EXPECT_EQ(workspace_.run(keys).test.at(0).value,
            workspace_.run(keys, "whole.db").test.at(0).value);
}

TEST_F(Regressions, AStoredStudyReloadsWithItsGoal) {
  with_target([&](double) { return exponential(); }, 100);
  const results::StudyRecord record =
      studies::record_of(workspace_.load({"regression={positive: true, quantile: 0.25}"}));
  const studies::Study study = studies::reload_study(record, {}, workspace_.collect_warnings());
  EXPECT_TRUE(study.events.target.regression.is_positive);
  EXPECT_EQ(study.events.target.regression.quantile, 0.25);
  EXPECT_EQ(study.objective().name, "quantile_loss");
  EXPECT_EQ(study.space.first().text("loss"), "quantile");
  EXPECT_EQ(workspace_.load({"objective=mae", "edition=1"}).space.first().text("loss"),
            "squared_error");
}

TEST_F(Regressions, AGoalThatCannotBeMetIsRefused) {
  with_target([&](double x) { return x - 0.5; }, 100);
  const std::vector<std::pair<Names, std::string>> cases{
      {{"objective=poisson_deviance"}, "y has negative values"},
      {{"space.loss=[squared_error, tweedie]"}, "y has negative values"},
      {{"objective=poisson_deviance", "regression.positive=false"}, "need positive predictions"},
      {{"objective=quantile_loss"}, "which quantile"},
      {{"objective=mae", "regression.quantile=0.9"}, "only the objective quantile_loss"},
      {{"regression.quantile=90"}, "regression.quantile"},
      {{"model=bnn", "regression.positive=true"}, "model: mlp"}};
  for (const auto& [keys, message] : cases) {
    EXPECT_THAT(workspace_.load_error(keys), says({message}));
  }
}

TEST_F(Regressions, TuneTellsCountsAndAmountsFromOtherQuantities) {
  const auto objective_for = [&](const std::function<double(double)>& target_of) {
    return studies::objective_of_positive_target(with_target(target_of).events).value_or("none");
  };
  EXPECT_EQ(objective_for([&](double x) { return poisson(3 * x); }), "poisson_deviance");
  EXPECT_EQ(objective_for([&](double) { return std::exp(1.5 * random_.normal()); }),
            "tweedie_deviance");
  EXPECT_EQ(objective_for([&](double x) { return x; }), "rmse");
  EXPECT_EQ(objective_for([&](double x) { return 20 + x; }), "none");
  EXPECT_EQ(objective_for([&](double) { return exponential() - 0.1; }), "none");
}

TEST_F(Regressions, WholeNumbersAreAQuantityWhereTheirOrderMatters) {
  using enum engine::Task;
  const auto rating = [&](double x) {
    return std::clamp(std::round(0.5 + 5 * x + 0.5 * random_.normal()), 1.0, 5.0);
  };
  EXPECT_EQ(task_of(rating), kRegression);
  EXPECT_EQ(workspace_.load({"edition=1"}).events.target.task, kClassification);
  EXPECT_EQ(task_of([&](double x) { return std::min(poisson(x), 2.0); }), kRegression);
  EXPECT_EQ(task_of([&](double) { return std::min(poisson(1), 4.0); }), kRegression);
  EXPECT_EQ(task_of([](double x) { return static_cast<int>(10 * x) * 7 % 10; }), kClassification);
  EXPECT_EQ(task_of([](double x) { return std::floor(3 * x); }), kClassification);
  EXPECT_EQ(task_of([&](double) { return std::floor(6 * random_.uniform()); }), kClassification);
  // These grow rarer as counts do, but the commonest lies between the others.
  const auto kind = [](double x) { return static_cast<int>(x < 0.3) + (x > 0.9 ? 2 : 0); };
  EXPECT_EQ(task_of(kind), kClassification);
}

}  // namespace
}  // namespace lockstep::test
