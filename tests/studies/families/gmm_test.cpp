// These tests run gmm studies, and the commands that draw events.

#include "studies/config/study_file.hpp"
#include "tests/support/fits.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using GmmStudies = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(, GmmStudies, one_backend_per_device(), testing::PrintToStringParamName());

// The numbers are scikit-learn 1.9's.
TEST_P(GmmStudies, OldFaithfulHasThreeTiedComponents) {
  const std::filesystem::path study = shared_folder() / "studies/faithful.yaml";
  if (!std::filesystem::exists(study)) GTEST_SKIP() << "there is no " << study;
  Workspace workspace;
  const Json best =
      workspace
          .run(studies::load_study(study, {}, workspace.collect_warnings()), *device_, "study.db")
          .json()["best"];
  EXPECT_EQ(best["config"]["components"], 3);
  EXPECT_EQ(best["config"]["covariance"], "tied");
  EXPECT_NEAR(best["score"], 2314.296, 0.01);
  const Json two = Json::parse(workspace.query("SELECT metrics FROM trials WHERE trial = 4").at(0));
  EXPECT_NEAR(two["bic"], 2322.192, 0.01);
  EXPECT_NEAR(272 * two["train_log_likelihood"].get<double>(), -1130.264, 0.005);
}

// There are two clusters, of which the one at 100 has three quarters of the rows.
class GmmCommands : public ProgramTest {
 protected:
  void SetUp() override {
    const std::vector<double> noise = normal_values(801, 0, 1);
    workspace_.write("events.csv", table("a,b", 400, [&](int row) {
                       return fmt::format("{},{}", (row % 4 == 0 ? 200 : 100) + 10 * noise[row],
                                          1e-3 * (noise[row] + noise[400 + row]));
                     }));
    workspace_.write(
        "study.yaml",
        "model: gmm\ndata: {path: events.csv}\nspace: {components: [1, 2], restarts: 3}\n");
  }
  std::string refused(const Names& overrides) { return workspace_.load_error(overrides); }
};

TEST_F(GmmCommands, AMixturePredictsAndGeneratesInTheDatasOwnUnits) {
  const Json summary = json({"run", "study.yaml"});
  EXPECT_EQ(summary["objective"], "log_likelihood");
  const Json& heavy = summary["best"]["components"].at(0);
  EXPECT_NEAR(heavy["mean"][0], 100, 3);
  // The true entropy is that of the weights plus that of a Gaussian with determinant 1e-4.
  const double entropy = 0.5623 + std::log(2 * M_PI * M_E * 1e-2);
  EXPECT_NEAR(summary["test"]["log_likelihood"], -entropy, 0.4);

  output({"generate", "lockstep.db", "--events", "4000", "-o", "drawn.csv"});
  double first = 0;
  double mean_log_density = 0;
  for (const Json& row : json({"predict", "lockstep.db", "drawn.csv"})) {
    EXPECT_EQ(row["component"] == 0, row["p_0"] > row["p_1"]);
    first += row["p_0"].get<double>() / 4000;
    mean_log_density += row["log_density"].get<double>() / 4000;
  }
  EXPECT_NEAR(first, heavy["weight"], 0.03);
  EXPECT_NEAR(mean_log_density, summary["best"]["metrics"]["train_log_likelihood"], 0.07);
  workspace_.write("gap.csv", "b,a\n,100\n");
  EXPECT_EQ(execute({"predict", "lockstep.db", "gap.csv"}).out,
            "component,p_0,p_1,log_density\n,,,\n");
}

TEST_F(GmmCommands, HalvingPrunesOverIterations) {
  const results::StudySummary summary =
      workspace_.run({"space={components: {min: 1, max: 9}, iterations: 90}", "objective=bic",
                      "search={method: grid, population: 9, pruning: halving}"});
  EXPECT_GT(summary.counts.pruned, 0);
  EXPECT_EQ(summary.json()["best"]["config"]["components"], 2);
}

TEST_F(GmmCommands, WhatAMixtureCannotFitIsRefusedByName) {
  EXPECT_THAT(refused({"space.components=241"}), says({"more components, 241", "events, 240"}));
  EXPECT_THAT(refused({"space.components=257"}), says({"from 1 to 256"}));
  EXPECT_THAT(refused({"data.split.folds=3"}), says({"cannot be cross-validated"}));
  EXPECT_THAT(refused({"data={toy: true}"}), says({"Give data.path"}));
  EXPECT_THAT(refused({"data.split.validation=0", "objective=log_likelihood"}), says({"use bic"}));
  workspace_.write("events.csv", "a,b,w\n1,x,1\n2,y,-1\n,z,4\n");
  const std::string whole = "data.split={validation: 0, test: 0}";
  EXPECT_THAT(refused({whole}), says({"\"b\"", "only numbers"}));
  EXPECT_THAT(refused({whole, "data.ignore=b"}), says({"\"a\" is missing in 1 training event"}));
  EXPECT_THAT(execute({"tune", "events.csv", "--set", "model=gmm"}).err, says({"study file"}));
}

TEST_F(GmmCommands, AnOutlierAndTheTrialsThatItCostsAreReported) {
  EXPECT_THAT(execute({"check", "study.yaml"}).err, IsEmpty());
  workspace_.write("events.csv", workspace_.read("events.csv") + "-99999,0\n");
  const Exit exit = execute({"run", "study.yaml", "--set", "data.split={validation: 0, test: 0}",
                             "--set", "space.components=[1, 2, 3]"});
  EXPECT_THAT(exit.err, says({"column \"a\" has the value -99999"}));
  EXPECT_THAT(exit.out, says({"2 of 3 trials failed"}));
}

TEST_F(GmmCommands, NegativeWeightsAreRefusedWithoutAnOfferToKeepThem) {
  workspace_.write("events.csv", "v,w\n1,2\n2,-1\n4,5\n");
  EXPECT_THAT(refused({"data.weight=w", "data.split={validation: 0, test: 0}"}),
              says({"negative in 1 training event"}));
  EXPECT_THAT(workspace_.warnings(), IsEmpty());
}

TEST_F(GmmCommands, BicDoesNotQuietlyTakeFractionsForCounts) {
  workspace_.write("study.yaml",
                   "model: gmm\nspace: {components: 1}\n"
                   "data: {path: events.csv, weight: w, split: {validation: 0, test: 0}}\n");
  workspace_.write("events.csv", "v,w\n1,0.25\n2,0.25\n4,0.5\n");
  EXPECT_THAT(refused({"event_weights=counts"}), says({"add up to 1", "event_weights: relative"}));
  const double relative =
      workspace_.run({"event_weights=relative"}, "relative.db").best.value().score.value();
  EXPECT_EQ(workspace_.run({}, "usual.db").best.value().score, relative);
  workspace_.write("events.csv", "v,w\n1,10\n2,10\n4,20\n");
  EXPECT_EQ(workspace_.run({}, "whole.db").best.value().score,
            workspace_.run({"event_weights=counts"}, "counts.db").best.value().score);
}

TEST_F(GmmCommands, AColumnsDistributionIsSummarisedAndDrawnFrom) {
  workspace_.write("few.csv", "v,w\n1,1\n2,0\n3,6\n4,1\n");
  const Json events =
      json({"check", "study.yaml", "--set",
            "data={path: few.csv, weight: w, split: {validation: 0, test: 0}}"})["events"];
  EXPECT_EQ(events["train"]["weight"], 8);
  EXPECT_EQ(events["training_features"][0]["quartiles"], Json({3, 3, 3}));
  std::map<double, int> counts;
  for (const Json& row : json({"generate", "--from", "few.csv", "--column", "v", "--weight", "w",
                               "--events", "800"})) {
    ++counts[row.at("v")];
  }
  EXPECT_EQ(counts.size(), 3);
  EXPECT_NEAR(counts[3], 600, 4 * std::sqrt(150));
  EXPECT_THAT(execute({"generate", "--from", "few.csv", "--column", "v", "-o", "few.csv"}).err,
              says({"would overwrite"}));
  workspace_.write("few.csv", "v,w\n1,1\n2,\n");
  EXPECT_THAT(execute({"generate", "--from", "few.csv", "--column", "v", "--weight", "w"}).err,
              says({"line 3", "the weight is missing"}));
}

}  // namespace
}  // namespace lockstep::test
