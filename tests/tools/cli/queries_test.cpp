// These tests cover the query commands. Where they can, they compare with SQLite's own answers.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tests/support/small_studies.hpp"

namespace lockstep::test {
namespace {

using testing::Not;

class Queries : public ProgramTest {
 protected:
  void run(const Names& overrides = {"search.trials=36"}) {
    workspace_.run(overrides, "lockstep.db");
  }

  Names numbers(Names arguments) const {
    arguments.insert(arguments.begin(), "trials");
    Names found;
    for (const Json& trial : json(arguments)) found.push_back(trial.at("trial").dump());
    return found;
  }

  Names selected(const std::string& rest) const {
    const Names rows = workspace_.query("SELECT trial FROM trials " + rest, "lockstep.db");
    EXPECT_GE(rows.size(), 2) << rest;
    return rows;
  }

  std::string refused(const Names& arguments) const {
    const Exit exit = execute(arguments);
    EXPECT_EQ(exit.status, 2) << join(arguments);
    EXPECT_EQ(exit.out, "");
    return exit.err;
  }
};

TEST_F(Queries, TrialsAreFilteredAndSortedByParametersAndMetrics) {
  run();
  EXPECT_EQ(numbers({"--where", "activation == \"relu\"", "--where",
                     "log_loss < 0.69 || hidden.layers > 1"}),
            selected("WHERE json_extract(config, '$.activation') = 'relu' AND "
                     "(json_extract(metrics, '$.log_loss') < 0.69 OR "
                     "json_array_length(config, '$.hidden') > 1)"));
  EXPECT_EQ(numbers({"--sort", "activation:desc,learning_rate", "--top", "30"}),
            selected("ORDER BY json_extract(config, '$.activation') DESC, json_extract(config, "
                     "'$.learning_rate'), trial LIMIT 30"));
  EXPECT_EQ(numbers({"--sort", "parent:desc"}), selected("ORDER BY parent DESC NULLS LAST, trial"));
  EXPECT_EQ(
      numbers({"--where", "dropout == 0.1", "--top", "3"}),
      selected("WHERE json_extract(config, '$.dropout') = 0.1 ORDER BY score DESC, trial LIMIT 3"));
  EXPECT_EQ(numbers({"--where", "auc > 2"}), Names{});
  EXPECT_THAT(execute({"trials", "--where", "auc > 2"}).err,
              says({"No trial matches", "36 trials"}));
}

TEST_F(Queries, ATableCsvAndJsonHoldTheSameColumns) {
  run();
  const Json best = json({"best"}).at("best");
  const Names ask{"trials", "--top", "1", "--column", "trial,activation,1 - auc"};
  const double error = 1 - best.at("score").get<double>();
  EXPECT_EQ(json(ask).at(0), Json({{"trial", best.at("trial")},
                                   {"activation", best["config"]["activation"]},
                                   {"1 - auc", error}}));
  Names as_csv = ask;
  as_csv.emplace_back("--csv");
  EXPECT_EQ(output(as_csv),
            fmt::format("trial,activation,1 - auc\n{},{},{}\n", best.at("trial").dump(),
                        best["config"]["activation"].get<std::string>(), error));
  EXPECT_THAT(output(ask), says({"1 - auc", fmt::format("{:.6g}", error)}));
  output({"export", "--format", "csv", "-o", "all.csv"});
  EXPECT_EQ(output({"trials", "--csv"}), workspace_.read("all.csv"));
}

TEST_F(Queries, GroupsHaveTheirScoresSummarised) {
  run();
  const Json groups = json({"trials", "--group", "activation,learning_rate > 0.01"});
  const Json truth = json({"sql", "lockstep.db",
                           "SELECT json_extract(config, '$.activation') AS activation, count(*) AS "
                           "trials, max(score) AS best, "
                           "avg(score) AS mean, avg(score * score) AS square FROM trials "
                           "GROUP BY 1, json_extract(config, '$.learning_rate') > 0.01"});
  ASSERT_EQ(groups.size(), truth.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const char* key : {"activation", "trials", "best"}) {
      EXPECT_EQ(groups[i][key], truth[i][key]);
    }
    const double mean = truth[i]["mean"];
    const double count = truth[i]["trials"];
    EXPECT_NEAR(groups[i]["mean"], mean, 1e-12);
    if (count < 2) continue;
    EXPECT_NEAR(groups[i]["sd"],
                std::sqrt((truth[i]["square"].get<double>() - mean * mean) * count / (count - 1)),
                1e-7);
  }
  EXPECT_EQ(json({"trials", "--group", "hidden", "--top", "1"}).at(0).at("best_trial"),
            json({"best"}).at("best").at("trial"));
}

TEST_F(Queries, TheParetoFrontIsOfTheTrialsThatMatch) {
  run({"objective=[auc, parameters]", "search={method: random, trials: 40}"});
  const auto front_where = [&](const std::string& condition) {
    return selected(fmt::format(
        "AS a WHERE {0} AND NOT EXISTS (SELECT 1 FROM trials WHERE {0} AND score > a.score AND "
        "json_extract(metrics, '$.parameters') <= json_extract(a.metrics, '$.parameters')) ORDER "
        "BY score DESC",
        condition));
  };
  EXPECT_EQ(numbers({"--pareto"}), front_where("1"));
  EXPECT_EQ(numbers({"--pareto", "--where", "trial < 20"}), front_where("trial < 20"));
  EXPECT_EQ(output({"best", "--pareto"}), output({"trials", "--pareto"}));
}

TEST_F(Queries, ShowFollowsAClimbBackToItsStart) {
  run();
  const Json shown = json({"show", "--trial", "35"});
  ASSERT_FALSE(shown.at("ancestors").empty());
  Json parent;
  for (const Json& ancestor : shown.at("ancestors")) {
    EXPECT_EQ(ancestor.at("parent"), parent);
    parent = ancestor.at("trial");
  }
  EXPECT_EQ(shown.at("parent"), parent);
  EXPECT_THAT(output({"show", "--trial", "35"}), says({"Ancestry:", " → ", "train_loss"}));
  EXPECT_THAT(output({"show", "0"}), Not(says({"Ancestry"})));
}

TEST_F(Queries, CompareShowsWhatDiffers) {
  run();
  EXPECT_THAT(refused({"compare"}), says({"takes two", "--trial"}));
  run({"name=longer", "space.epochs=5"});
  const std::string studies = output({"compare"});
  EXPECT_THAT(studies, says({"toy", "longer", "space.epochs", "test auc"}));
  EXPECT_THAT(studies, Not(testing::AnyOf(says({"space.activation"}), says({"differ"}))));
  const Json trials = json({"compare", "--trial", "toy:3,best"}).at("trials");
  EXPECT_EQ(trials.at(0).at("metrics"),
            json({"show", "--study", "toy", "--trial", "3"}).at("metrics"));
  EXPECT_EQ(trials.at(1).at("score"), json({"best"}).at("best").at("score"));

  workspace_.run({"seed=4"}, "other.db");
  EXPECT_THAT(output({"compare", "lockstep.db", "other.db", "--study", "toy"}),
              says({"lockstep.db:toy", "other.db:toy", "splits differ"}));
  EXPECT_THAT(refused({"compare", "--study", "toy,loner"}), says({"\"loner\"", "\"longer\""}));
  EXPECT_THAT(refused({"compare", "--trial", "1,x"}), says({"--trial", "\"x\""}));
  EXPECT_THAT(refused({"compare", "--trial", "1,99"}), says({"no trial 99"}));
}

// Shuffling a term of a perfect model leaves an error of √2 times its standard deviation.
TEST_F(Queries, FeaturesAreRankedByWhatShufflingThemCosts) {
  workspace_.load_table(table("idle,weak,strong,y", 4000, [](int i) {
    const double weak = std::sin(i * i);
    const double strong = std::sin(3.0 * i * i + 1);
    return fmt::format("{},{},{},{}", std::sin(7.0 * i * i), weak, strong, weak + 3 * strong);
  }));
  run({"space={hidden: [], epochs: 30, learning_rate: 0.03}"});
  const Json found = json({"importance"});
  EXPECT_THAT(found.at("parameters").at("reason").get<std::string>(), says({"No hyperparameter"}));
  const Json& ranking = found.at("features").at("ranking");
  EXPECT_EQ(ranking.at(0).at("name"), "strong");
  EXPECT_NEAR(ranking.at(0).at("importance"), 3, 0.15);
  EXPECT_NEAR(ranking.at(1).at("importance"), 1, 0.05);
  EXPECT_NEAR(ranking.at(2).at("importance"), 0, 0.001);

  std::filesystem::remove(workspace_.path("events.csv"));
  const Exit exit = execute({"importance"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.err, says({"features are not ranked", "--data"}));
  EXPECT_THAT(refused({"importance", "--only", "features"}), says({"events.csv"}));
}

TEST_F(Queries, EveryQueryWorksForEveryFamily) {
  for (const char* study : {kSmallChains, kSmallMixture, kSmallFit}) {
    SCOPED_TRACE(study);
    workspace_.write("study.yaml", study);
    run({fmt::format("name=s{}", std::strlen(study))});
    EXPECT_EQ(json({"trials", "--group", "state", "--where", "score != 0"}).at(0).at("complete"),
              4);
    EXPECT_EQ(json({"compare", "--trial", "0,1"}).at("trials").size(), 2);
    EXPECT_FALSE(json({"importance"}).at("features").at("ranking").empty());
  }
}

TEST_F(Queries, ShufflingTheOnlyObservableOfASampledFitCostsNothing) {
  workspace_.write("study.yaml", kSmallFit);
  run({"objective=ess_per_gradient", "sampler={chains: 2, warmup: 20, draws: 20}", "search=null"});
  EXPECT_EQ(json({"importance"}).at("features").at("ranking").dump(),
            R"([{"name":"x","importance":0.0,"spread":0.0}])");
}

TEST_F(Queries, NoOutputTakesThePlaceOfTheStudysEvents) {
  run({});
  const std::string events = workspace_.read("events.csv");
  workspace_.write("new.csv", events);
  for (Names command :
       {Names{"report"}, Names{"export", "--format", "csv"},
        Names{"predict", "lockstep.db", "new.csv"}, Names{"generate", "lockstep.db"}}) {
    command.insert(command.end(), {"-o", "./events.csv"});
    EXPECT_THAT(refused(command), says({"would overwrite the events"}));
  }
  EXPECT_EQ(workspace_.read("events.csv"), events);
}

TEST_F(Queries, TheBestOfThoseThatMatchMayBePruned) {
  run({"search={method: sobol, trials: 9, population: 9, pruning: halving}", "space.epochs=9"});
  EXPECT_EQ(numbers({"--where", "trial >= 0", "--top", "4"}),
            selected("ORDER BY state != 'complete', score DESC, trial LIMIT 4"));
}

TEST_F(Queries, AnEnsemblesTestScoreStandsBesideItsOwnValidationScore) {
  run({"final.finalists=4"});
  const double score = json({"best"}).at("final").at("ensemble").at("validation").at("auc");
  EXPECT_THAT(output({"list"}), says({fmt::format(" {:.2f} ", score)}));
  EXPECT_THAT(output({"compare", "lockstep.db", "lockstep.db"}),
              says({"an ensemble of", fmt::format(" {:.2f} ", score)}));
}

TEST_F(Queries, ABadQueryNamesItsFlagAndItsCause) {
  run({});
  EXPECT_THAT(refused({"trials", "--where", "learning_rat > 1"}),
              says({"--where", "\"learning_rate\""}));
  EXPECT_THAT(refused({"trials", "--where", "activation == relu"}), says({"needs quotes"}));
  EXPECT_THAT(refused({"trials", "--where", "activation"}), says({"--where", "is text"}));
  EXPECT_THAT(refused({"trials", "--sort", "auc +"}), says({"--sort"}));
  EXPECT_THAT(refused({"trials", "--group", "dropout", "--sort", "auc"}),
              says({"--sort", "median"}));
  EXPECT_THAT(refused({"trials", "--column", "auc,auc"}), says({"--column", "two columns"}));
  EXPECT_THAT(refused({"trials", "--csv", "--json"}), says({"choose one"}));
  EXPECT_THAT(refused({"best", "--pareto", "--study-file"}), says({"--pareto"}));
}

}  // namespace
}  // namespace lockstep::test
