// These tests train trials again whose models were not kept.
#include "studies/inference/retrain.hpp"

#include "results/store/database/database.hpp"
#include "tests/support/process.hpp"
#include "tests/support/small_studies.hpp"

namespace lockstep::test {
namespace {

class Retraining : public StudyOnEachBackend {
 protected:
  // A trial that has no model to compare with must at least repeat its score, or it would warn.
  void expect_exact(Names overrides) {
    SCOPED_TRACE(join(overrides));
    const std::string path = workspace_.path(fmt::format("{}.db", ++studies_));
    overrides.emplace_back("search.keep_models=100");
    workspace_.run(workspace_.load(overrides), *device_, path);
    results::sqlite::Connection db(path, false);
    const results::StudyReader reader(db, std::nullopt);
    std::map<int64_t, Json> kept;
    for (const results::Trial& trial : reader.trials({.state = results::TrialState::kComplete})) {
      kept[trial.number] = reader.model(trial.number)->json();
    }
    ASSERT_GE(kept.size(), 2);
    db.execute("DELETE FROM models");
    const Warn fail = [](const std::string& warning) { ADD_FAILURE() << warning; };
    for (const results::Trial& trial : reader.trials()) {
      if (!trial.score) continue;
      const Json model = studies::chosen_model(
                             reader, {.trial = trial.number, .device = {GetParam().device}}, fail)
                             ->json();
      EXPECT_TRUE(!kept.contains(trial.number) || model == kept[trial.number]) << trial.number;
    }
  }

  void expect_exact_networks(Names overrides) {
    overrides.push_back("precision=" + GetParam().precision);
    expect_exact(std::move(overrides));
  }

  int studies_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, Retraining, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(Retraining, ANetworkComesBackBitForBit) {
  expect_exact_networks({});
  expect_exact_networks({"space.scaling=[standard, quantile]", "space.embedding_bins=[0, 4]"});
  expect_exact_networks({"data.split={folds: 3}", "search.folds=2"});
  expect_exact_networks({"data.split={folds: 3}", "final={finalists: 2, seeds: 2}"});
}

TEST_P(Retraining, ItGoesThroughTheRoundsThatItHad) {
  for (const std::string search :
       {"method: sobol, trials: 18, population: 18, pruning: halving",
        "method: sobol, trials: 18, population: 9, pruning: halving, resource: events",
        "method: random, trials: 30, population: 9, pruning: hyperband",
        "method: pbt, trials: 30, population: 8, rounds: 4"}) {
    expect_exact_networks({"space.epochs=9", "search={" + search + "}"});
  }
}

TEST_P(Retraining, EveryFamilyComesBackBitForBit) {
  for (const char* study : {kSmallChains, kSmallMixture, kSmallFit}) {
    workspace_.write("study.yaml", study);
    expect_exact({});
  }
}

class MovedEvents : public ProgramTest {
 protected:
  void SetUp() override { std::filesystem::create_directories(workspace_.path("moved")); }

  void move(const std::string& name, const std::string& to) const {
    std::filesystem::rename(workspace_.path(name), workspace_.path(to));
  }

  // Returns the second best trial, whose model is not kept.
  std::string run(Names arguments) {
    arguments.insert(arguments.begin(), {"run", "study.yaml", "--set", "search.keep_models=1"});
    output(arguments);
    return json({"trials", "--top", "2"}).at(1).at("trial").dump();
  }
};

TEST_F(MovedEvents, AreNamedByFileOrFolderAndMustBeTheSame) {
  const std::string trial = run({});
  workspace_.write("new.csv", workspace_.read("events.csv"));
  const auto predict = [&](Names flags) {
    flags.insert(flags.begin(), {"predict", "lockstep.db", "new.csv", "--trial", trial});
    return execute(flags);
  };
  const Exit before = predict({});
  EXPECT_EQ(before.err, "");
  EXPECT_NE(before.out, output({"predict", "lockstep.db", "new.csv"}));

  move("events.csv", "moved/events.csv");
  EXPECT_THAT(predict({}).err, says({"no file", "events.csv", "--data"}));
  EXPECT_EQ(predict({"--data", "moved"}).out, before.out);
  EXPECT_EQ(predict({"--data", "new.csv"}).out, before.out);
  output({"export", "--format", "cpp", "-o", "m.hpp", "--trial", trial, "--data", "moved"});

  output({"generate", "--events", "300", "--seed", "5", "-o", "other.csv"});
  const Exit changed = predict({"--data", "other.csv"});
  EXPECT_EQ(changed.status, 2);
  EXPECT_THAT(changed.err, says({"not those that study \"toy\" ran on"}));
}

TEST_F(MovedEvents, SeveralFilesAreMatchedByName) {
  output({"generate", "--events", "200", "--seed", "5", "-o", "held.csv"});
  const std::string trial = run({"--set", "data.test=held.csv"});
  const Json before = json({"importance", "--trial", trial});
  move("held.csv", "moved/held.csv");
  EXPECT_EQ(json({"importance", "--trial", trial, "--data", "moved/held.csv"}), before);
  move("moved/held.csv", "renamed.csv");
  EXPECT_THAT(execute({"importance", "--data", "renamed.csv"}).err,
              says({"which of the study's files"}));
}

class BestTrialsFile : public ProgramTest {};

TEST_F(BestTrialsFile, TrainsTheTrialAgainFromAnyFolder) {
  std::filesystem::create_directory(workspace_.path("elsewhere"));
  const std::string networks = workspace_.read("study.yaml");
  for (const std::string& study : Names{networks, kSmallChains, kSmallMixture, kSmallFit}) {
    SCOPED_TRACE(study);
    const std::string database = fmt::format("{}.db", study.size());
    workspace_.write("study.yaml", study);
    const Json first = json({"run", "study.yaml", "--db", database});
    workspace_.write("elsewhere/again.yaml", output({"best", database, "--study-file"}));
    const Json again = json({"run", "elsewhere/again.yaml", "--db", database});
    EXPECT_EQ(again.at("trials").at("complete"), 1);
    EXPECT_EQ(again.at("best").at("config"), first.at("best").at("config"));
    EXPECT_EQ(again.at("best").at("metrics"), first.at("best").at("metrics"));
  }
}

}  // namespace
}  // namespace lockstep::test
