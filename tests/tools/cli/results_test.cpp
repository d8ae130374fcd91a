// These tests check that a study keeps its results side by side.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tests/support/small_studies.hpp"

namespace lockstep::test {
namespace {

using Results = ProgramTest;

TEST_F(Results, ASmallerEnsembleIsKeptBesideTheLargerOneWhichStillPredicts) {
  const auto run = [&](const std::string& final) {
    return json({"run", "study.yaml", "--device", "cpu", "--set", "final=" + final});
  };
  const Json large = run("{finalists: 4, seeds: 2}");
  const Names predict{"predict", "lockstep.db", "events.csv"};
  const std::string predicted = output(predict);
  EXPECT_EQ(run("{finalists: 1, seeds: 1}")["final"], large["final"]);
  EXPECT_EQ(output(predict), predicted);
  EXPECT_EQ(json({"best", "--result", "2"})["final"]["models_trained"], 1);
  EXPECT_EQ(
      output({"predict", "lockstep.db", "events.csv", "--result", "2"}),
      output({"predict", "lockstep.db", "events.csv", "--trial", dump(large["best"]["trial"])}));
  EXPECT_THAT(output({"results"}),
              says({"among 8, after 12 trials", "among 1, after 12 trials", "default"}));
  EXPECT_THAT(output({"best", "--result", "2"}), says({"This is result 2", "result 1"}));
  EXPECT_THAT(execute({"best", "--result", "3"}).err, says({"no result 3", "lockstep results"}));

  run("{finalists: 4, seeds: 2}");
  run("{finalists: 4, seeds: 3}");
  const Json listed = json({"results"});
  ASSERT_EQ(listed.size(), 3);
  EXPECT_EQ(listed[2]["default"], true);
  EXPECT_EQ(output({"predict", "lockstep.db", "events.csv", "--result", "1"}), predicted);
}

TEST_F(Results, APlainRerunOfAFitKeepsItsPosteriorAndToys) {
  workspace_.write("fit.yaml", kSmallFit);
  const Json with_draws =
      json({"run", "fit.yaml", "--set", "sampler={chains: 2, warmup: 40, draws: 30}", "--set",
            "toys.count=9"});
  const Json plain = json({"run", "fit.yaml", "--set", "search.trials=6"});
  EXPECT_EQ(plain["result"], 2);
  EXPECT_FALSE(plain["best"].contains("toys"));
  const Json by_default = json({"best"});
  EXPECT_EQ(by_default["best"]["toys"], with_draws["best"]["toys"]);
  EXPECT_EQ(by_default["best"]["posterior"], with_draws["best"]["posterior"]);
  EXPECT_EQ(json({"export", "--format", "stan-csv", "-o", "draws.csv"})["draws"], 30);
  EXPECT_THAT(output({"results"}), says({"60 draws, 9 toys"}));
  output({"run", "fit.yaml", "--set", "toys.count=99"});
  EXPECT_EQ(json({"best"})["result"], 3);
  EXPECT_EQ(json({"export", "--format", "stan-csv", "-o", "draws.csv"})["draws"], 30);
}

TEST_F(Results, AShorterSampleDoesNotDisplaceALongerOne) {
  workspace_.write("chains.yaml", kSmallChains);
  for (const char* draws : {"sampler.final.draws=60", "sampler.final.draws=10"}) {
    output({"run", "chains.yaml", "--set", draws});
  }
  EXPECT_EQ(json({"export", "--format", "stan-csv", "-o", "long.csv"})["draws"], 60);
  EXPECT_EQ(json({"export", "--format", "stan-csv", "-o", "short.csv", "--result", "2"})["draws"],
            10);
}

}  // namespace
}  // namespace lockstep::test
