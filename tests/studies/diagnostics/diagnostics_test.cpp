// These tests compare the plots that a run stores with numbers that are computed another way.
#include <numbers>
#include <numeric>

#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "tests/support/small_studies.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class StoredPlots : public StudyTest {
 protected:
  using Values = std::vector<double>;

  results::StudySummary run(const Names& overrides = {}) {
    results::StudySummary summary = workspace_.run(overrides);
    results::sqlite::Connection db = results::open_for_reading(workspace_.path("study.db"));
    stored_ = results::StudyReader(db, std::nullopt).model_diagnostics().value();
    return summary;
  }

  Json plot(const std::string& title, const std::string& choice = "") const {
    for (const Json& one : Json::parse(stored_.plots)) {
      if (one.at("title") == title && (choice.empty() || one.at("choice") == choice)) return one;
    }
    throw std::runtime_error("there is no plot " + title);
  }

  static Json series(const Json& of, const std::string& kind, const std::string& name) {
    for (const Json& one : of.at("series")) {
      if (one.at("kind") == kind && one.at("name") == name) return one;
    }
    throw std::runtime_error("there is no series " + name);
  }

  // This takes a line or a histogram's outline.
  static double area_of(const Json& line) {
    const Values x = line.at("x");
    const Values y = line.at("y");
    double area = 0;
    for (size_t i = 1; i < x.size(); ++i) {
      area += (x[i] - x[i - 1]) * (y.size() < x.size() ? y[i - 1] : (y[i] + y[i - 1]) / 2);
    }
    return area;
  }

  static double mean_of(const Json& outline) {
    const Values x = outline.at("x");
    const Values y = outline.at("y");
    double sum = 0;
    for (size_t i = 0; i < y.size(); ++i) sum += y[i] * (x[i + 1] * x[i + 1] - x[i] * x[i]) / 2;
    return sum / area_of(outline);
  }

  // `mass` follows x, which tells the classes apart, and `phase` does not.
  void write_classes() {
    workspace_.load_table(table("x,mass,phase,w,y", 4000,
                                [](int i) {
                                  const double x = i % 2 + std::sin(i * i) + std::sin(3.0 * i * i);
                                  return fmt::format("{},{},{},{},{}", x, 100 + 10 * x,
                                                     std::sin(std::numbers::sqrt2 * i * i),
                                                     1 + i % 3, i % 2 == 1 ? "s" : "b");
                                }),
                          "target: y, weight: w, spectators: [mass, phase]");
  }

  results::ModelDiagnostics stored_;
};

TEST_F(StoredPlots, AClassifiersAgreeWithItsTestScores) {
  write_classes();
  const results::StudySummary summary = run({"space.learning_rate=0.02"});
  const double auc = engine::value_of(summary.test, "auc");
  EXPECT_NEAR(area_of(series(plot("ROC curve"), "line", "test")), auc, 1e-3);
  EXPECT_EQ(stored_.score.value().value, auc);
  const auto [low, high] = stored_.interval.value();
  EXPECT_NEAR((low + high) / 2, auc, 0.01);
  EXPECT_NEAR(high - low, 0.07, 0.025);  // Hanley and McNeil give this for 690 events.

  const Values cells = plot("Confusion matrix").at("series").at(0).at("shades");
  EXPECT_NEAR((cells.at(0) + cells.at(3)) / 2, engine::value_of(summary.test, "balanced_accuracy"),
              1e-5);
  const Json scores = plot("Scores in training and test");
  EXPECT_THAT(scores.at("note").get<std::string>(),
              says({"800 test events", "Kolmogorov-Smirnov for b"}));
  EXPECT_NEAR(area_of(series(scores, "outline", "s")), 1, 1e-5);
  // A probability's mean is the area under the fraction that a cut on it keeps.
  const Json kept = series(plot("Efficiency against the cut"), "line", "s");
  EXPECT_NEAR(kept.at("x").back().get<double>() - area_of(kept),
              mean_of(series(scores, "outline", "s")), 0.01);

  const Json calibration = series(plot("Calibration"), "points", "test");
  ASSERT_GT(calibration.at("x").size(), 5);
  for (size_t i = 0; i < calibration.at("x").size(); ++i) {
    EXPECT_NEAR(calibration["y"][i], calibration["x"][i],
                4 * calibration["errors"][i].get<double>());
  }
}

TEST_F(StoredPlots, ARareClassGetsALogarithmicAxis) {
  write_classes();
  run({"space.learning_rate=0.05", "data.weight='y == \"s\" ? 0.001 : 1'", "data.features=[x]"});
  const Json scores = plot("Scores in training and test");
  EXPECT_EQ(scores.at("x").at("log"), true);
  const Values edges = series(scores, "outline", "s").at("x");
  EXPECT_EQ(edges.back(), 1);
  EXPECT_NEAR(edges[1] / edges[0], edges[2] / edges[1], 1e-4);
  const Values heights = series(scores, "outline", "s").at("y");
  EXPECT_GT(std::ranges::count_if(heights, [](double height) { return height > 0; }), 4);
  // Each bin has dozens of events of both classes, however little those of one weigh.
  const Json calibration = series(plot("Calibration"), "points", "test");
  const size_t middle = calibration.at("y").size() / 2;
  EXPECT_LT(calibration.at("errors").at(middle), calibration.at("y").at(middle).get<double>() / 2);
}

TEST_F(StoredPlots, ACutSculptsOnlyTheSpectatorThatFollowsTheScore) {
  write_classes();
  EXPECT_THAT(names_of(workspace_.load().events.train.features.columns), ElementsAre("x"));
  run({"space.learning_rate=0.02"});
  const auto shift_of = [&](const std::string& spectator) {
    const Json shapes = plot("Shape of " + spectator + " under cuts").at("series");
    return mean_of(shapes.at(1)) - mean_of(shapes.at(0));
  };
  EXPECT_NEAR(shift_of("mass"), 8.1, 1);  // This is 10 * mean |sin a + sin b|.
  EXPECT_NEAR(shift_of("phase"), 0, 0.15);
  EXPECT_THAT(workspace_.load_error({"data.spectators=[mas]"}),
              says({"data.spectators", "\"mass\""}));
}

TEST_F(StoredPlots, WithoutTestEventsTheyAreOfValidationEventsOutOfFold) {
  const results::StudySummary summary =
      run({"data.split={folds: 3, test: 0}", "final={finalists: 2}"});
  EXPECT_FALSE(stored_.score);
  EXPECT_TRUE(stored_.overtraining.empty());
  EXPECT_EQ(stored_.subject, summary.final_model());
  EXPECT_THAT(plot("ROC curve").at("note").get<std::string>(), says({"300 validation events"}));
}

TEST_F(StoredPlots, ARegressionsResidualsGiveItsTestError) {
  const results::StudySummary summary =
      run({"data.target=eta1", "data.features=[eta2, pt1]", "data.weight=null"});
  const Values residuals =
      series(plot("Residuals against the prediction"), "points", "test").at("y");
  const Json pairs = series(plot("Prediction against truth"), "points", "test");
  ASSERT_EQ(residuals.size(), 60);
  EXPECT_NEAR(
      std::sqrt(std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) /
                60),
      engine::value_of(summary.test, "rmse"), 1e-4);
  EXPECT_NEAR(pairs["y"][7].get<double>() - pairs["x"][7].get<double>(), residuals[7], 1e-4);
}

TEST_F(StoredPlots, AFitsCurvesHoldItsYieldsAndItsPullsAreNormal) {
  workspace_.write("study.yaml", kSmallFit);
  const Json best = run({"fit.scan=[m]", "toys.count=40"}).json().at("best");
  const Json fit = plot("Events and the fit");
  const Json events = series(fit, "points", "");
  const Values counts = events.at("y");
  const double width = 10.0 / static_cast<double>(counts.size());
  for (const char* yield : {"peak", "rest"}) {
    EXPECT_NEAR(area_of(series(fit, "line", yield)) / width, best["estimates"][yield]["value"], 1);
  }
  EXPECT_NEAR(area_of(series(fit, "line", "fit")) / width,
              std::reduce(counts.begin(), counts.end()), 1);
  const Values pulls = fit.at("series").back().at("y");
  EXPECT_THAT(std::inner_product(pulls.begin(), pulls.end(), pulls.begin(), 0.0),
              testing::AllOf(testing::Gt(4), testing::Lt(40)));  // χ²(16) lies outside in 0.1%.
  EXPECT_NEAR(plot("Correlations")["series"][0]["shades"][6], best["correlations"][1][2], 1e-5);
  EXPECT_NEAR(series(plot("Likelihood scan", "m"), "line", "profile").at("y").back(), 4.5, 0.3);
  const Json toys = series(plot("Pulls of the toys", "m"), "outline", "toys");
  const Values found = toys.at("y");
  EXPECT_EQ(std::reduce(found.begin(), found.end()), 40);
  EXPECT_NEAR(mean_of(toys), best["toys"]["parameters"]["m"]["pull_mean"], 0.1);
}

TEST_F(StoredPlots, APeakFarNarrowerThanABinIsDrawnAndPullsNothing) {
  workspace_.write("study.yaml", kSmallFit);
  run({"parameters.m={value: 5.2, min: 5.1, max: 5.3}", "parameters.s=0.001", "search.trials=1"});
  const Json fit = plot("Events and the fit");
  const Values peak = series(fit, "line", "peak").at("y");
  EXPECT_NEAR(std::ranges::max(peak), 700, 80);
  EXPECT_THAT(fit.at("series").back().at("y").get<Values>(), Each(testing::DoubleNear(0, 4)));
}

TEST_F(StoredPlots, AnEllipseHasTheAreaOfItsCovariance) {
  workspace_.write("events.csv", table("eta1,eta2", 4, [](int i) {
                     return Names{"3,1", "-3,-1", "1,2", "-1,-2"}[i];
                   }));
  workspace_.write("study.yaml", kSmallMixture);
  run({"space={components: 1, covariance: full}", "data.split={validation: 0, test: 0}",
       "objective=bic"});
  // The covariance is [[5, 2.5], [2.5, 2.5]], whose determinant is 2.5².
  EXPECT_NEAR(std::abs(area_of(series(plot("Components over the events"), "line", "component 0"))),
              std::numbers::pi * 2.5, 0.03);
}

TEST_F(StoredPlots, ChainsHaveTracesRanksAndCoverage) {
  workspace_.write("study.yaml", kSmallChains);
  run({"space={hidden: []}", "search=null", "sampler={chains: 2, warmup: 100, draws: 200}"});
  EXPECT_EQ(series(plot("Traces"), "line", "chain 2").at("y").size(), 200);
  const Values ranks = series(plot("Rank plot"), "outline", "chain 1").at("y");
  EXPECT_EQ(std::reduce(ranks.begin(), ranks.end()), 200);
  const Json coverage = series(plot("Interval coverage"), "line", "eta1");
  EXPECT_NEAR(coverage.at("y").back(), 1, 1e-6);
  EXPECT_NEAR(area_of(coverage), 0.5, 0.12);  // The tolerance is 3 errors for 60 events.
}

}  // namespace
}  // namespace lockstep::test
