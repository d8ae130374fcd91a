// These tests cover runs that are interrupted or killed, or that share a database with others.
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "base/system/stopwatch.hpp"
#include "results/store/database/sqlite.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class StoppedRuns : public ProgramTest {
 protected:
  static Names run_command(const std::string& database, const Names& overrides) {
    Names command{"run", "study.yaml", "--db", database, "--device", "cpu", "--threads", "1"};
    for (const std::string& assignment : overrides) {
      command.insert(command.end(), {"--set", assignment});
    }
    return command;
  }

  // Returns nothing until the database exists.
  Names complete_trials(const std::string& database, const std::string& study = "toy") const {
    try {
      return workspace_.query(
          "SELECT trial, score, seconds FROM trials WHERE state = 'complete' AND study = '" +
              study + "' ORDER BY trial",
          database);
    } catch (const InputError&) {
      return {};
    }
  }

  void await_a_trial(const std::string& study = "toy") const {
    for (int attempt = 0; attempt < 30000 && complete_trials("study.db", study).empty();
         ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  // Opening the database itself would recover its journal before the next run could.
  void copy_as_it_was_left(const std::string& database, const std::string& copy) const {
    for (const char* suffix : {"", "-wal", "-journal"}) {
      std::error_code absent;
      std::filesystem::remove(workspace_.path(copy + suffix), absent);
      std::filesystem::copy(workspace_.path(database + suffix), workspace_.path(copy + suffix),
                            absent);
    }
  }

  Names trials_and_final_model(const std::string& database) const {
    Names all = workspace_.history(database);
    all.push_back(workspace_.query("SELECT hex(model) FROM results", database).at(0));
    return all;
  }

  void expect_a_clean_stop_at(int signal) {
    Process run(workspace_, run_command("study.db", {"search.trials=1e9"}));
    await_a_trial();
    run.send(signal);
    const Exit exit = run.wait();
    EXPECT_EQ(exit.status, 130);
    EXPECT_THAT(exit.out, says({"interrupted", "Best: trial"}));
    EXPECT_THAT(exit.err, says({"Run the same command to resume"}));
    EXPECT_THAT(workspace_.query("SELECT DISTINCT state FROM trials"), ElementsAre("complete"));

    const auto budget = fmt::format("search.trials={}", complete_trials("study.db").size() + 20);
    workspace_.run({budget});
    workspace_.run({budget}, "whole.db");
    EXPECT_EQ(workspace_.history(), workspace_.history("whole.db"));
  }
};

TEST_F(StoppedRuns, CtrlCExitsWith130AndResumes) { expect_a_clean_stop_at(SIGINT); }

TEST_F(StoppedRuns, SigtermExitsWith130AndResumes) { expect_a_clean_stop_at(SIGTERM); }

TEST_F(StoppedRuns, SigtermBeforeTheSearchExitsWith130AndWritesNothing) {
  ASSERT_EQ(mkfifo(workspace_.path("slow.csv").c_str(), 0600), 0);
  Process run(workspace_, run_command("study.db", {"data.path=slow.csv"}));
  const std::ofstream events(workspace_.path("slow.csv"));  // Opening a FIFO waits for its reader.
  run.send(SIGTERM);
  EXPECT_EQ(run.wait().status, 130);
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("study.db")));
}

// The moments cover the making of the database, the search and the final model. When a study gets
// to its end, the next one starts.
TEST_F(StoppedRuns, FiftyKillsLeaveTheDatabaseIntactAndTheTrialsTheSame) {
  const Names overrides{"search.trials=48", "final={finalists: 3, seeds: 2}"};
  const Stopwatch clock;
  output(run_command("whole.db", overrides));
  double max_lifetime = clock.seconds();
  const Names whole = trials_and_final_model("whole.db");

  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test is to repeat
  std::string database = "0.db";
  Names kept;
  for (int kills = 0; kills < 50;) {
    Process run(workspace_, run_command(database, overrides));
    const double lifetime = std::uniform_real_distribution(0.0, max_lifetime)(random);
    std::this_thread::sleep_for(std::chrono::duration<double>(lifetime));
    run.send(SIGKILL);
    const Exit exit = run.wait();
    if (exit.status == 0) {
      ASSERT_EQ(trials_and_final_model(database), whole);
      database.insert(0, "0");
      kept.clear();
      max_lifetime *= 0.95;  // The first run may have been unusually slow.
      continue;
    }
    ASSERT_EQ(exit.status, 128 + SIGKILL) << exit.err;
    ++kills;
    copy_as_it_was_left(database, "copy.db");
    {
      results::sqlite::Connection copy(workspace_.path("copy.db"), true);
      results::sqlite::Statement check = copy.query("PRAGMA integrity_check");
      ASSERT_TRUE(check.step());
      ASSERT_EQ(check.text(0), "ok");
    }
    const Names now = complete_trials("copy.db");
    ASSERT_THAT(now, testing::IsSupersetOf(kept));
    kept = now;
  }
  output(run_command(database, overrides));
  EXPECT_EQ(trials_and_final_model(database), whole);
}

TEST_F(StoppedRuns, ASecondRunOfAStudyIsRefusedAndOtherStudiesWriteBesideIt) {
  Process endless(workspace_, run_command("study.db", {"search.trials=1e9"}));
  await_a_trial();
  const Exit second = execute(run_command("study.db", {}));
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, says({"another process is running study \"toy\"", "name=NEW_NAME"}));

  Process left(workspace_, run_command("study.db", {"name=left", "search.trials=48"}));
  Process right(workspace_, run_command("study.db", {"name=right", "search.trials=48"}));
  await_a_trial("left");
  endless.send(SIGTERM);
  EXPECT_EQ(left.wait().status, 0);
  EXPECT_EQ(right.wait().status, 0);
  EXPECT_EQ(endless.wait().status, 130);

  workspace_.run({"search.trials=48"}, "alone.db");
  const std::string trials = "SELECT trial, state, score, config, metrics FROM trials ";
  for (const char* study : {"left", "right"}) {
    EXPECT_EQ(workspace_.query(fmt::format("{} WHERE study = '{}' ORDER BY trial", trials, study)),
              workspace_.query(trials + "ORDER BY trial", "alone.db"));
  }
}

}  // namespace
}  // namespace lockstep::test
