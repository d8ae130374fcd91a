// These tests run the program on real ranks, which mpirun starts on this machine.
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "studies/distributed/launcher.hpp"
#include "tests/support/process.hpp"
#include "tests/support/small_studies.hpp"

namespace lockstep::test {
namespace {

class UnderMpirun : public ProgramTest {
 protected:
  void SetUp() override {
    if (!studies::distributed::find_mpi_plugin()) GTEST_SKIP() << "this build has no MPI";
  }

  // Runs the line in a shell, in which the program is $0.
  Process shell(const std::string& line) const {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "lockstep";
    return {workspace_, {"-c", line, program}, "/bin/sh"};
  }

  Process launch(const std::string& rest) const {
    return shell("exec timeout -k 5 120 mpirun --allow-run-as-root --oversubscribe " + rest);
  }

  std::string succeed(const std::string& rest) const {
    const Exit exit = launch(rest).wait();
    EXPECT_EQ(exit.status, 0) << exit.err;
    return exit.out;
  }

  size_t stored_trials() const {
    const Exit exit =
        execute({"sql", "lockstep.db", "SELECT count(*) AS n FROM trials WHERE state != 'running'",
                 "--json"});
    return exit.status == 0 ? Json::parse(exit.out).at(0).at("n").get<size_t>() : 0;
  }

  void wait_for_trials() const {
    for (int attempt = 0; attempt < 1000 && stored_trials() == 0; ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
};

TEST_F(UnderMpirun, OnlyRankZeroPrintsAndTheTrialsAreThoseOfOneProcess) {
  const std::string keys =
      "--device cpu --set 'search={method: pbt, trials: 40, population: 12}' --set space.epochs=8";
  const Json shared = Json::parse(succeed("-n 3 \"$0\" run study.yaml --json " + keys));
  EXPECT_GT(shared.at("trials").at("complete"), 0);
  succeed("-n 1 \"$0\" run study.yaml --db alone.db " + keys);
  EXPECT_TRUE(workspace_.history("lockstep.db") == workspace_.history("alone.db"));
}

TEST_F(UnderMpirun, TuneSharesItsTrialsAndFinalists) {
  const Json result = Json::parse(
      succeed("-n 2 \"$0\" tune events.csv --target label --device cpu --seconds 2 --json"));
  EXPECT_GT(result.at("trials").at("complete"), 0);
  EXPECT_GT(result.at("test").at("auc"), 0.7);
}

TEST_F(UnderMpirun, TheShellOfAnInteractiveJobIsOneProcess) {
  const Exit exit = shell(
                        "SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 script --quiet --return "
                        "--command \"$0 run study.yaml --device cpu\" /dev/null </dev/null")
                        .wait();
  EXPECT_EQ(exit.status, 0) << exit.out;
}

TEST_F(UnderMpirun, AFitSplitsItsEvents) {
  workspace_.write("study.yaml", kSmallFit);
  const Json split =
      Json::parse(succeed("-n 2 \"$0\" run study.yaml --device cpu --json --split-events"));
  EXPECT_EQ(split.at("best"),
            json({"run", "study.yaml", "--device", "cpu", "--db", "alone.db"}).at("best"));
}

TEST_F(UnderMpirun, AnErrorOnEitherRankEndsTheJobWithItsMessage) {
  for (const auto& [first, second, message] : {std::tuple("study.yaml", "gone.yaml", "rank 1, on "),
                                               {"gone.yaml", "study.yaml", "error: cannot read"}}) {
    const Exit exit =
        launch(fmt::format(R"(-n 1 "$0" run {} : -n 1 "$0" run {})", first, second)).wait();
    EXPECT_EQ(exit.status, 2);
    EXPECT_THAT(exit.err, says({message, "gone.yaml"}));
  }
}

TEST_F(UnderMpirun, ALostRankEndsTheJobAndLosesNothingThatWasStored) {
  Process job = launch(
      R"(-n 3 sh -c 'echo $$ > pid$OMPI_COMM_WORLD_RANK; )"
      R"(exec "$0" run study.yaml --device cpu --set search={method:\ random,trials:\ 9999999}' "$0")");
  wait_for_trials();
  ASSERT_EQ(kill(std::stoi(workspace_.read("pid2")), SIGKILL), 0);
  EXPECT_EQ(job.wait().status, 128 + SIGKILL);

  const size_t stored = stored_trials();
  ASSERT_GT(stored, 0);
  const std::string keys =
      fmt::format(" --device cpu --set 'search={{method: random, trials: {}}}'", stored + 200);
  succeed("-n 2 \"$0\" run study.yaml" + keys);
  EXPECT_EQ(
      workspace_.query("SELECT count(*) FROM trial_rows WHERE run_id = 1", "lockstep.db").at(0),
      std::to_string(stored));
  succeed("-n 1 \"$0\" run study.yaml --db alone.db" + keys);
  EXPECT_TRUE(workspace_.history("lockstep.db") == workspace_.history("alone.db"));
}

TEST_F(UnderMpirun, ASignalThatMpirunPassesOnStopsTheRunInGoodOrder) {
  Process job = shell(
      "exec mpirun --allow-run-as-root --oversubscribe -n 2 \"$0\" run study.yaml --device cpu "
      "--set search.trials=9999999");
  wait_for_trials();
  job.send(SIGUSR1);
  EXPECT_EQ(job.wait().status, 130);
  EXPECT_EQ(json({"best"}).at("ending"), "interrupted");
}

TEST_F(UnderMpirun, ProcessesThatCannotFindEachOtherAreRefusedUnlessTheyAreMeantToBeAlone) {
  const std::string launcher =
      "SLURM_STEP_NUM_TASKS=4 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \"$0\" ";
  EXPECT_THAT(shell(launcher + "run study.yaml").wait().err,
              says({"4 ranks were started", "--mpi=pmix"}));
  EXPECT_THAT(shell(launcher + "tune events.csv --target label").wait().err,
              says({"4 ranks were started"}));
  EXPECT_EQ(shell(launcher + "run study.yaml --no-mpi").wait().status, 0);
}

}  // namespace
}  // namespace lockstep::test
