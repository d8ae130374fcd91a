// These tests cover full disks, read-only and damaged files, closed pipes and missing devices.
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "results/store/database/sqlite.hpp"
#include "tests/support/process.hpp"
#include "tools/cli/files/saving.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

class Failures : public ProgramTest {
 protected:
  void expect_failure(const Names& arguments, const ProcessLimits& limits, int status,
                      const Names& message) const {
    const Exit exit = execute(arguments, limits);
    EXPECT_EQ(exit.status, status) << join(arguments) << ": " << exit.err;
    EXPECT_THAT(exit.err, says(message)) << join(arguments);
  }

  // Returns the files whose names begin with `start`.
  Names files(const std::string& start, const std::string& folder = ".") const {
    Names found;
    for (const auto& entry : fs::directory_iterator(workspace_.path(folder))) {
      const std::string name = entry.path().filename();
      if (name.starts_with(start)) found.push_back(name);
    }
    return found;
  }

  const Names run_{"run", "study.yaml", "--device", "cpu", "--set", "search.trials=48"};
};

TEST_F(Failures, ADiskThatFillsUpDuringARunLosesNothingCommitted) {
  workspace_.run({"search.trials=48"}, "whole.db");
  const Names whole = workspace_.history("whole.db");
  // These sizes leave no room for the log's index, the schema and the later waves, in turn.
  for (const size_t kibibytes : {20, 100, 900}) {
    expect_failure(run_, {.file_bytes = kibibytes << 10}, 1, {"lockstep.db", "room", "again"});
  }
  const std::string scores = "SELECT trial, score, seconds FROM trials WHERE state = 'complete'";
  const Names committed = workspace_.query(scores, "lockstep.db");
  EXPECT_GT(committed.size(), 0);
  EXPECT_LT(committed.size(), 48);
  output(run_);
  EXPECT_EQ(workspace_.history("lockstep.db"), whole);
  EXPECT_THAT(workspace_.query(scores, "lockstep.db"), testing::IsSupersetOf(committed));
}

TEST_F(Failures, AFullDiskLeavesAnEarlierOutputWholeAndNoOtherFile) {
  workspace_.write("out.csv", "earlier");
  // The first fails while it writes, and the second only when it closes the file.
  for (const char* events : {"1000", "20"}) {
    expect_failure({"generate", "--events", events, "-o", "out.csv"}, {.file_bytes = 200}, 1,
                   {"cannot write out.csv", "Make room"});
    EXPECT_EQ(workspace_.read("out.csv"), "earlier");
    EXPECT_EQ(files("out"), Names{"out.csv"});
  }
  expect_failure({"generate", "-o", "/dev/full"}, {}, 1, {"/dev/full", "No space left"});
  expect_failure({"tune", "events.csv", "--target", "label", "--device", "cpu", "--dry-run",
                  "--write-study", "/dev/full"},
                 {}, 1, {"/dev/full", "No space left"});
  expect_failure({"generate", "-o", "absent/out.csv"}, {}, 2, {"absent/out.csv", "No such file"});
}

TEST_F(Failures, AnInterruptLeavesAnEarlierOutputWholeAndNoOtherFile) {
  const auto save = [&] {
    cli::install_signal_handlers();
    cli::save_stream(workspace_.write("out.csv", "earlier"), [](FILE*) { raise(SIGTERM); });
  };
  EXPECT_EXIT(save(), testing::ExitedWithCode(130), "Interrupted");
  EXPECT_EQ(workspace_.read("out.csv"), "earlier");
  EXPECT_EQ(files("out"), Names{"out.csv"});
}

TEST_F(Failures, OutputThatCannotBeWrittenIsAFailure) {
  for (const Names& command : {Names{"generate"}, Names{"--version"}, run_}) {
    expect_failure(command, {.broken_pipe = STDOUT_FILENO}, 141, {});
    expect_failure(command, {.output_file = "/dev/full"}, 1, {"standard output"});
  }
  EXPECT_EQ(json({"best"}).at("trials").at("complete"), 48);
}

TEST_F(Failures, ARunGoesOnWhenNobodyReadsItsProgress) {
  const Exit exit = execute(run_, {.broken_pipe = STDERR_FILENO});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out, says({"48 trials", "Best: trial"}));
}

TEST_F(Failures, AReadOnlyDatabaseCanBeReadAndIsLeftAsItIs) {
  if (!can_obey_permissions()) GTEST_SKIP() << "root cannot give up its rights here";
  const ProcessLimits with_permissions{.obeys_permissions = true};
  fs::create_directory(workspace_.path("archive"));
  workspace_.run({}, "archive/old.db");
  const std::string before = workspace_.read("archive/old.db");
  const std::string best = output({"best", "archive/old.db"});
  for (const char* locked : {"archive/old.db", "archive"}) {
    fs::permissions(workspace_.path(locked), fs::perms::owner_write, fs::perm_options::remove);
    expect_failure({"run", "study.yaml", "--db", "archive/old.db"}, with_permissions, 2,
                   {std::string(locked) + ": Permission denied", "Make it writable"});
    const Exit reader = execute({"best", "archive/old.db"}, with_permissions);
    EXPECT_EQ(reader.out, best) << reader.err;
    EXPECT_EQ(files("", "archive"), Names{"old.db"});
    fs::permissions(workspace_.path(locked), fs::perms::owner_write, fs::perm_options::add);
  }
  EXPECT_EQ(workspace_.read("archive/old.db"), before);

  fs::permissions(workspace_.write("out.csv", "kept"), fs::perms::owner_read);
  expect_failure({"generate", "-o", "out.csv"}, with_permissions, 2,
                 {"out.csv: Permission denied"});
  EXPECT_EQ(workspace_.read("out.csv"), "kept");
}

TEST_F(Failures, ADamagedDatabaseIsNamedAndLeftAsItIs) {
  workspace_.run();
  const std::string whole = workspace_.read("study.db");
  constexpr size_t kPage = 16384;
  for (const std::string& damaged :
       {whole.substr(0, whole.size() / 2), whole.substr(0, 200),
        whole.substr(0, kPage) + std::string(whole.size() - kPage, 'x')}) {
    workspace_.write("lockstep.db", damaged);
    for (const Names& command : {run_, Names{"best"}, Names{"trials"}}) {
      expect_failure(command, {}, 2, {"lockstep.db is damaged", "Restore it"});
    }
    EXPECT_EQ(workspace_.read("lockstep.db"), damaged);
  }
  results::sqlite::Connection(workspace_.path("study.db"), false)
      .execute("UPDATE trial_rows SET config = json_set(config, '$.hidden[0]', 3e29)");
  for (const char* command : {"trials", "show"}) {
    expect_failure({command, "study.db"}, {}, 2, {"damaged", "in place of a network"});
  }
  results::sqlite::Connection(workspace_.path("study.db"), false)
      .execute("UPDATE trial_rows SET config = substr(config, 2)");
  expect_failure({"trials", "study.db"}, {}, 2, {"a record in the database is damaged"});
}

TEST_F(Failures, AGpuThatIsAskedForAndAbsentIsRefused) {
  expect_failure({"run", "study.yaml", "--device", "cuda"}, {.hides_gpus = true}, 2,
                 {"cannot use CUDA", "--device cpu"});
  EXPECT_EQ(files("lockstep"), Names{});
}

}  // namespace
}  // namespace lockstep::test
