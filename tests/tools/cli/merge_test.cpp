// These tests merge the databases of jobs that share a split, and of jobs that do not.

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class Merging : public ProgramTest {
 protected:
  void job(int seed, Names overrides = {}, const std::string& database = "") {
    overrides.insert(overrides.begin(), {"name=job", "search.trials=4", "search.keep_models=2",
                                         fmt::format("seed={}", seed), "data.split.seed=7"});
    workspace_.run(overrides, database.empty() ? fmt::format("{}.db", seed) : database);
  }

  Names trials_of(const std::string& study, const std::string& database) const {
    return workspace_.query(
        fmt::format("SELECT config, score FROM trials WHERE study = '{}' ORDER BY 1, 2", study),
        database);
  }

  Names everything() const {
    return workspace_.query(
        "SELECT name, (SELECT count(*) FROM trial_rows WHERE study_id = id), "
        "(SELECT count(*) FROM models WHERE study_id = id), "
        "(SELECT count(*) FROM results WHERE study_id = id) FROM studies ORDER BY 1",
        "all.db");
  }
};

TEST_F(Merging, JobsWithOneSplitBecomeOneStudyAndStayWholeBesideIt) {
  job(1);
  job(2);
  EXPECT_EQ(json({"merge", "1.db", "2.db", "-o", "all.db"})["merged"]["job-merged"],
            Json({"job", "job-2"}));
  EXPECT_THAT(everything(), ElementsAre("job|4|2|0", "job-2|4|2|0", "job-merged|8|4|0"));
  EXPECT_EQ(trials_of("job-2", "all.db"), trials_of("job", "2.db"));
  const Json first = json({"best", "1.db"});
  const Json second = json({"best", "2.db"});
  EXPECT_EQ(json({"best", "all.db", "--study", "job-2"})["test"], second["test"]);
  const bool is_first_better =
      (first["best"]["score"] > second["best"]["score"]) == (first["objective"] != "log_loss");
  EXPECT_EQ(json({"best", "all.db"})["test"], (is_first_better ? first : second)["test"]);
}

TEST_F(Merging, RepeatingItAddsOnlyWhatIsNew) {
  job(1);
  job(2);
  output({"merge", "1.db", "2.db", "-o", "all.db"});
  const Names once = everything();
  output({"merge", "2.db", "all.db", "1.db", "1.db", "-o", "all.db"});
  EXPECT_EQ(everything(), once);
  job(2, {"search.trials=7"});
  EXPECT_EQ(json({"merge", "2.db", "-o", "all.db"})["copies"][0]["as"], "job-2");
  EXPECT_EQ(trials_of("job-2", "all.db"), trials_of("job", "2.db"));
  EXPECT_EQ(trials_of("job-merged", "all.db").size(), 11);
}

TEST_F(Merging, StudiesWithOtherSplitsStayApart) {
  job(1);
  job(2, {"data.split.seed=null"});
  EXPECT_THAT(json({"merge", "1.db", "2.db", "-o", "all.db"})["merged"], testing::IsEmpty());
  EXPECT_THAT(everything(), ElementsAre("job|4|2|0", "job-2|4|2|0"));
}

TEST_F(Merging, ATrialTrainsAgainWithTheSeedOfItsOwnJob) {
  job(1);
  job(2);
  output({"merge", "1.db", "2.db", "-o", "all.db"});
  for (const int trial : {0, 1, 2, 3}) {
    EXPECT_EQ(output({"predict", "all.db", "events.csv", "--trial", std::to_string(4 + trial)}),
              output({"predict", "2.db", "events.csv", "--trial", std::to_string(trial)}));
  }
}

TEST_F(Merging, TheEnsembleChoosesAmongAllJobs) {
  const Names ensemble{"data.split.validation=null", "data.split.folds=2",
                       "final={finalists: 8, seeds: 1}"};
  job(1, ensemble);
  job(2, ensemble);
  output({"merge", "1.db", "2.db", "-o", "all.db"});
  EXPECT_THAT(output({"best", "all.db"}), says({"8 trials", "ensemble", "chosen among 16"}));
  output({"merge", "1.db", "2.db", "-o", "all.db"});
  EXPECT_EQ(json({"results", "all.db"}).size(), 1);
}

TEST_F(Merging, WithoutTheEventsTheTrialsAreStillJoined) {
  job(1);
  job(2);
  std::filesystem::remove(workspace_.path("events.csv"));
  const Exit exit = Process(workspace_, {"merge", "1.db", "2.db", "-o", "all.db"}).wait();
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.err, says({"no final model", "events.csv", "--data"}));
  EXPECT_EQ(json({"trials", "all.db"}).size(), 8);
}

TEST_F(Merging, AFileThatIsNoDatabaseIsRefusedBeforeAnythingIsWritten) {
  job(1);
  const Exit exit = Process(workspace_, {"merge", "1.db", "events.csv", "-o", "all.db"}).wait();
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"events.csv"}));
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("all.db")));
}

TEST_F(Merging, TheStudiesOfTheFirstReleaseArriveWhole) {
  std::filesystem::copy_file("tests/released/1/lockstep.db", workspace_.path("old.db"));
  const std::string before = workspace_.read("old.db");
  for (const Json& copy : Json(json({"merge", "old.db", "-o", "all.db"})["copies"])) {
    const std::string name = copy["study"];
    EXPECT_EQ(json({"best", "all.db", "--study", name}), json({"best", "old.db", "--study", name}));
  }
  EXPECT_THAT(everything(), testing::Not(testing::IsEmpty()));
  EXPECT_TRUE(workspace_.read("old.db") == before);
}

}  // namespace
}  // namespace lockstep::test
