// These tests check a classifier's threshold, and the selections that physicists make with it.
#include <nlohmann/json.hpp>

#include "search/space/space.hpp"
#include "studies/inference/predict.hpp"
#include "studies/queries/study_summary.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class Selections : public StudyTest {
 protected:
  // Returns what `best --json` prints.
  Json train(Names keys) {
    keys.insert(keys.end(), {"space={hidden: [8], epochs: 5, learning_rate: 0.02}"});
    workspace_.run(keys);
    results::sqlite::Connection db(workspace_.path("study.db"), false);
    return studies::full_summary(results::StudyReader(db, std::nullopt)).json();
  }

  Table predict(const std::string& csv, const Names& parameters = {}) {
    return studies::predict_file({.database = workspace_.path("study.db"),
                                  .data = workspace_.write("new.csv", csv),
                                  .parameters = parameters},
                                 workspace_.collect_warnings());
  }

  // The feature x is normal about the mean. The generator weights sum to 0.8 of the rows.
  void write_sample(const std::string& name, double mean, int rows = 2000) {
    workspace_.write(name + ".csv", table("x,generator", rows, [&](int row) {
                       return fmt::format("{},{}", mean + random_.normal(), row % 10 == 0 ? -1 : 1);
                     }));
  }

  // The feature y is the mass with some noise, and the signal has a peak at 0.5.
  std::string events_with_mass(int rows) {
    return table("x,y,mass,label", rows, [&](int row) {
      const bool is_signal = row % 4 == 0;
      const double mass = is_signal ? 0.5 + 0.05 * random_.normal() : random_.uniform();
      const double x = random_.normal() + (is_signal ? 1.5 : 0);
      return fmt::format("{},{},{},{}", x, mass + 0.05 * random_.normal(), mass, "bs"[is_signal]);
    });
  }

  search::Random random_{3, kernels::Stream::kToy};
};

// The classes lie two deviations apart, so the best cut is at x = 1, and is right for 84% of each.
TEST_F(Selections, BalancedAccuracyMovesTheCutAndKeepsTheProbabilities) {
  workspace_.load_table(table("x,y", 10000, [&](int row) {
    return fmt::format("{},{}", random_.normal() + (row % 20 == 0 ? 2 : 0), "ns"[row % 20 == 0]);
  }));
  const Json summary = train({"objective=balanced_accuracy"});
  EXPECT_NEAR(summary["test"]["balanced_accuracy"], 0.84, 0.05);
  const Table found = predict("x\n0.5\n1.5\n");
  EXPECT_EQ(found.column("prediction").text(0), "n");
  EXPECT_EQ(found.column("prediction").text(1), "s");
  EXPECT_NEAR(found.column("p_s").numbers[1], 0.125, 0.06);
}

TEST_F(Selections, SamplesAreNormalisedBeforeTheirCutsAndHaveYieldsAfterTheThreshold) {
  write_sample("signal", 2);
  write_sample("top", 0);
  write_sample("w", -2);
  workspace_.write("study.yaml", R"(objective: ams
data:
  classes:
    signal: {path: signal.csv, cross_section: 0.5, scale: 2}
    top: {path: top.csv, cross_section: 30, sum_of_weights: 3200}
    w: {path: w.csv, cross_section: 50, cut: generator > 0}
  luminosity: 100
  weight: generator
)");
  const Json summary = train({});
  const Json& yields = summary["yields"];
  EXPECT_NEAR(yields["signal"]["before"], 100, 1e-6);
  EXPECT_NEAR(yields["top"]["before"], 1500, 1e-6);
  EXPECT_NEAR(yields["w"]["before"], 5000 * 0.9 / 0.8, 1e-6);
  const double s = yields["signal"]["after"];
  const double b = yields["top"]["after"].get<double>() + yields["w"]["after"].get<double>() + 10;
  EXPECT_NEAR(summary["test"]["ams"], std::sqrt(2 * ((s + b) * std::log(1 + s / b) - s)), 1e-3);
  const Column classes = predict("x\n4\n0.3\n-3\n").column("prediction");
  EXPECT_THAT((Names{classes.text(0), classes.text(1), classes.text(2)}),
              ElementsAre("signal", "top", "w"));

  EXPECT_THAT(workspace_.load_error({"data.luminosity=null"}), says({"data.luminosity"}));
  EXPECT_THAT(workspace_.load_error({"data.classes.top.sum_of_weights=0"}), says({"more than 0"}));
}

// The tighter cut keeps 600 test events, so the window's fraction has an error of 0.012.
TEST_F(Selections, ACutOnIndependentScoresLeavesTheMassAsItWas) {
  workspace_.load_table(events_with_mass(40000), "target: label, independent_of: mass");
  const Json found = train({})["independence"];
  const double uncut = found["after"]["cuts"][0]["inside"];
  EXPECT_GT(found["before"]["cuts"][2]["inside"], 1.5 * uncut);
  EXPECT_NEAR(found["after"]["cuts"][1]["inside"], uncut, 0.015);
  EXPECT_NEAR(found["after"]["cuts"][2]["inside"], uncut, 0.035);
  EXPECT_GT(found["after"]["auc"], 0.82);  // By x alone it is 0.856.
  EXPECT_THAT(refusal([&] { predict("x,y\n1,1\n"); }), says({"mass"}));
}

TEST_F(Selections, WhatCannotBeIndependentIsRefused) {
  workspace_.load_table(events_with_mass(200), "target: label, independent_of: mass");
  EXPECT_THAT(workspace_.load_error({"data.target=x"}), says({"a signal and a background"}));
  EXPECT_THAT(workspace_.load_error({"data.features=[x, mass]"}), says({"mass"}));
  EXPECT_THAT(workspace_.load_error({"model=bnn", "space=null"}), says({"independent_of", "mlp"}));
}

TEST_F(Selections, AParameterisedNetworkLooksWhereItsParameterSays) {
  write_sample("low", -2, 500);
  write_sample("high", 2, 5000);
  write_sample("rest", 0, 5000);
  workspace_.write("study.yaml", R"(data:
  classes:
    signal: [{path: low.csv, parameters: {m: 100}}, {path: high.csv, parameters: {m: 300}}]
    background: rest.csv
  features: [x]
  parameters: m
)");
  const Json points = train({})["signal_points"];
  ASSERT_EQ(points.size(), 2);
  for (const Json& point : points) EXPECT_NEAR(point["auc"], 0.921, 0.04);
  const auto probabilities = [&](const std::string& csv, const Names& parameters) {
    return predict(csv, parameters).column("p_signal").numbers.doubles();
  };
  EXPECT_THAT(probabilities("x\n-2\n2\n", {"m=100"}),
              ElementsAre(testing::Gt(0.7), testing::Lt(0.1)));
  EXPECT_EQ(probabilities("x,m\n2,300\n", {}), probabilities("x,m\n2,100\n", {"m=300"}));
  EXPECT_THAT(refusal([&] { predict("x\n1\n"); }), says({"--parameters m=100"}));
  EXPECT_THAT(refusal([&] { predict("x\n1\n", {"m=400"}); }), says({"from 100 to 300"}));
  const std::string samples =
      fmt::format("data.classes.signal=[{}, {{path: {}, parameters: {{m: 1}}}}]",
                  workspace_.path("low.csv"), workspace_.path("high.csv"));
  EXPECT_THAT(workspace_.load_error({samples}), says({"low.csv", "lacks the parameter"}));
}

}  // namespace
}  // namespace lockstep::test
