// These tests run `lockstep tune` end to end.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class Tune : public ProgramTest {
 protected:
  // The class is the sign of x times that of the colour, which no linear model can tell.
  Tune() {
    kernels::RandomSequence random(1, kernels::Stream::kToy);
    workspace_.write("t.csv", table("id,x,colour,day,y", 200, [&](int i) {
                       const double x = (i % 2 == 0 ? 1 : -1) * (0.5 + random.uniform());
                       const bool is_red = i % 4 < 2;
                       return fmt::format("{},{},{},2024-05-{},{}", i, x, is_red ? "red" : "blue",
                                          10 + random.below(20), (x > 0) == is_red ? "yes" : "no");
                     }));
  }

  static Names tune(const Names& more) {
    Names arguments{"tune", "t.csv", "--target", "y", "--device", "cpu", "--threads", "2"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }

  // Returns the arguments for a search of a few small models.
  static Names quick(Names more = {}) {
    more.insert(more.end(), {"--ignore", "id", "--trials", "4", "--folds", "2", "--set",
                             "space.hidden=[8]", "--set", "space.epochs=20", "--set",
                             "space.learning_rate={min: 0.02, max: 0.05}"});
    return tune(more);
  }

  Json planned(Names more) const {
    more.emplace_back("--dry-run");
    return json(tune(more));
  }
};

TEST_F(Tune, SaysWhatItAssumedAndSolvesWhatTheBaselineCannot) {
  const Exit exit = execute(quick());
  EXPECT_THAT(exit.err,
              says({"classification of y into no, yes, with yes as the signal", "Numbers:    x\n",
                    "Categories: colour\n", "Dates:      day\n", "2 folds", "20% of the rows"}));
  EXPECT_THAT(exit.out, says({"95% interval", "linear baseline", "best single model", "ensemble"}));
  EXPECT_THAT(exit.out, testing::Not(says({"Kolmogorov-Smirnov"})));
  EXPECT_THAT(output({"best", "--all"}), says({"Kolmogorov-Smirnov", "fixed:"}));
  EXPECT_EQ(output({"best"}), exit.out);
  const Json summary = json({"best"});
  EXPECT_EQ(summary.at("test").at("auc"), 1);
  EXPECT_LT(summary.at("final").at("linear").at("test").at("auc"), 0.75);
  EXPECT_THAT(output({"predict", "lockstep.db", "t.csv", "--keep", "id,y"}),
              says({"id,y,prediction,p_no,p_yes\n0,yes,yes,", "\n1,no,no,"}));
}

TEST_F(Tune, AKeyThatIsRemovedFromTheSpaceNeitherGrowsNorIsPreset) {
  const Json replaced =
      planned({"--set", "space={learning_rate: 0.01}"}).at("definition").at("search");
  EXPECT_FALSE(replaced.contains("growth"));
  EXPECT_FALSE(replaced.contains("presets"));
  const Json reduced = planned({"--set", "space.hidden=null"}).at("definition").at("search");
  EXPECT_FALSE(reduced.at("growth").contains("hidden"));
  EXPECT_TRUE(reduced.at("growth").contains("epochs"));
}

TEST_F(Tune, TheStudyFileThatItWritesGivesTheSameModel) {
  std::filesystem::create_directory(workspace_.path("elsewhere"));
  const Json tuned = json(quick({"--write-study", "elsewhere/t.yaml"}));
  const Json run = json({"run", "elsewhere/t.yaml", "--db", "run.db", "--device", "cpu"});
  EXPECT_EQ(run.at("final"), tuned.at("final"));
  EXPECT_EQ(workspace_.history("run.db"), workspace_.history("lockstep.db"));

  const std::string own = workspace_.read("study.yaml");
  EXPECT_THAT(execute(quick({"--write-study", "study.yaml"})).err, says({"study.yaml exists"}));
  EXPECT_EQ(workspace_.read("study.yaml"), own);
}

TEST_F(Tune, TheSameCommandResumesAndAnotherGetsAnotherName) {
  for (const char* seed : {"0", "1", "0"}) output(quick({"--seed", seed}));
  EXPECT_THAT(workspace_.query("SELECT study, count(*) FROM trials GROUP BY 1", "lockstep.db"),
              ElementsAre("t|4", "t-2|4"));
}

TEST_F(Tune, TheTestIsAFractionAFileOrNothing) {
  workspace_.write("more.csv",
                   "id,x,colour,day,y\n1,1,red,2024-01-01,yes\n2,1,blue,2024-01-01,no\n");
  const auto trained = [&](const std::string& test) -> int {
    return planned({"--test", test}).at("events").at("train").at("events");
  };
  EXPECT_EQ(trained("0.5"), 100);
  EXPECT_EQ(trained("0"), 200);
  EXPECT_EQ(trained("more.csv"), 200);
  EXPECT_TRUE(json(quick({"--test", "0"})).at("test").empty());
}

TEST_F(Tune, TakesAsManyFoldsAsTheRowsAllow) {
  workspace_.write("t.csv", table("x,year,y", 80, [](int i) {
                     return fmt::format("{}.5,{},{}", i, i / 20, i % 2);
                   }));
  const auto folds = [&](const Names& flags) -> int {
    return planned(flags).at("definition").at("data").at("split").at("folds");
  };
  EXPECT_EQ(folds({}), 5);
  EXPECT_EQ(folds({"--group", "year", "--test", "0"}), 4);
  EXPECT_EQ(folds({"--time", "year", "--test", "0"}), 3);
}

TEST_F(Tune, FlagsAndTheBudgetShapeTheStudy) {
  const Json study =
      planned({"--objective", "ams", "--signal", "no", "--group", "day", "--ignore", "id",
               "--seconds", "10", "--ensemble", "7", "--set", "search.folds=2"})
          .at("definition");
  EXPECT_EQ(study.at("objective"), "ams");
  EXPECT_EQ(study.at("data").at("signal"), "no");
  EXPECT_EQ(study.at("data").at("split").at("group"), "day");
  EXPECT_EQ(study.at("data").at("features").dump(), R"(["x","colour"])");
  EXPECT_EQ(study.at("final").at("ensemble"), 7);
  EXPECT_EQ(study.at("search").at("folds"), 2);
  const double seconds = study.at("search").at("seconds").get<double>() +
                         study.at("final").at("seconds").get<double>();
  EXPECT_THAT(seconds, testing::AllOf(testing::Gt(9), testing::Lt(10)));
}

TEST_F(Tune, TheBudgetChangesNoTrialUnlessTheSearchIsTheUsers) {
  const auto trials_of = [&](const Names& flags) {
    Json study = planned(flags).at("definition");
    study.at("search").erase("seconds");
    study.at("search").erase("trials");
    return Json{study.at("space"), study.at("search")};
  };
  EXPECT_EQ(trials_of({"--seconds", "0.1"}), trials_of({"--seconds", "1000"}));
  EXPECT_EQ(trials_of({"--seconds", "0.1"}), trials_of({"--trials", "3"}));
  const auto epochs_of = [&](const std::string& seconds) {
    return trials_of(
        {"--seconds", seconds, "--set", "search.method=hyperband"})[1]["growth"]["epochs"];
  };
  ASSERT_EQ(epochs_of("0.01").size(), 1);
  EXPECT_LT(epochs_of("0.01"), epochs_of("100"));
}

TEST_F(Tune, ALargerBudgetContinuesTheStudyWithLargerTrials) {
  const auto run = [&](const std::string& trials, const std::string& database) {
    return json(tune({"--ignore", "id", "--folds", "2", "--set", "space.epochs=3", "--trials",
                      trials, "--db", database}));
  };
  run("3", "lockstep.db");
  EXPECT_EQ(run("6", "lockstep.db").at("final"), run("6", "whole.db").at("final"));
  EXPECT_EQ(workspace_.history("lockstep.db"), workspace_.history("whole.db"));
  const Json trials = json({"trials"});
  const auto width_of = [&](size_t trial) { return trials[trial]["config"]["hidden"][0]; };
  EXPECT_GT(width_of(5), width_of(0));
}

TEST_F(Tune, AnOptimiserWithoutEmbeddingsGetsASpaceThatItCanTrain) {
  for (const char* key : {"space.optimizer=lbfgs", "space.neuron_input=abssum"}) {
    const Json summary = json(tune({"--ignore", "id", "--folds", "2", "--trials", "2", "--set", key,
                                    "--set", "space.epochs=2", "--set", "space.hidden=[4]"}));
    EXPECT_EQ(summary.at("trials").at("complete"), 2) << key;
  }
}

TEST_F(Tune, AStudyOfTheFirstEditionGoesOnWithItsOwnSearch) {
  workspace_.write("t.yaml", R"(edition: 1
best_epoch_by: loss
data: {path: t.csv, target: y, split: {folds: 5}}
space: {hidden: [4], epochs: 2, learning_rate: {min: 0.01, max: 0.1}, min_category_count: 5}
search: {method: tpe, population: 2, folds: 2, trials: 2}
)");
  output({"run", "t.yaml", "--device", "cpu"});
  output(tune({"--trials", "4"}));
  EXPECT_THAT(workspace_.query("SELECT study, count(*) FROM trials GROUP BY 1", "lockstep.db"),
              ElementsAre("t|4"));
}

TEST_F(Tune, ErrorsNameTheFlag) {
  for (const auto& [flags, parts] : std::vector<std::pair<Names, Names>>{
           {{"--ignore", "ID"}, {"--ignore", "mean \"id\"?"}},
           {{"--test", "1.5"}, {"--test", "from 0 to below 1"}},
           {{"--test", "absent.csv"}, {"--test", "no file absent.csv"}},
           {{"--objective", "rmse"}, {"--objective", "does not measure classification"}},
           {{"--group", "y"}, {"--group", "already given as"}},
           {{"--seconds", "0"}, {"--seconds"}},
           {{"--seconds", "nan"}, {"--seconds"}},
           {{"--trials", "0"}, {"--trials"}}}) {
    const Exit exit = execute(tune(flags));
    EXPECT_EQ(exit.status, 2) << flags[0];
    EXPECT_THAT(exit.err, says(parts));
  }
  EXPECT_THAT(execute({"tune", "t.csv"}).err, says({"--target", "id, x, colour, day, y"}));
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("lockstep.db")));
}

}  // namespace
}  // namespace lockstep::test
