// These tests check where the commands write, and which files they leave alone.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "results/store/database/sqlite.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using OutputFiles = ProgramTest;

TEST_F(OutputFiles, AStudysEventsAreNotOverwrittenUnlessTheyWouldStayTheSame) {
  output({"generate", "--events", "200", "-o", "events.csv"});
  output({"run", "study.yaml", "--db", "mine.db", "--device", "cpu"});
  const std::string events = workspace_.read("events.csv");
  const Exit exit = execute({"generate", "--events", "300", "-o", "events.csv"});
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"events.csv holds the events of study \"toy\" in mine.db"}));
  EXPECT_EQ(workspace_.read("events.csv"), events);
  output({"generate", "--events", "200", "-o", "events.csv"});
}

TEST_F(OutputFiles, WritingThroughALinkIsAtomicAndKeepsTheLink) {
  workspace_.write("real.csv", "earlier");
  std::filesystem::create_symlink("real.csv", workspace_.path("link.csv"));
  EXPECT_EQ(execute({"generate", "-o", "link.csv"}, {.file_bytes = 4000}).status, 1);
  EXPECT_EQ(workspace_.read("real.csv"), "earlier");
  output({"generate", "--events", "5", "-o", "link.csv"});
  EXPECT_TRUE(std::filesystem::is_symlink(workspace_.path("link.csv")));
  EXPECT_EQ(workspace_.read("real.csv"),
            output({"generate", "--events", "5", "-o", "/dev/stdout"}));
}

TEST_F(OutputFiles, AClosedPipeEndsQuietly) {
  for (const Names& command :
       {Names{"generate"}, {"generate", "--events", "1"}, {"generate", "-o", "/proc/self/fd/1"}}) {
    const Exit exit = execute(command, {.broken_pipe = STDOUT_FILENO});
    EXPECT_EQ(exit.status, 128 + SIGPIPE);
    EXPECT_EQ(exit.err, "");
  }
}

// Under a rollback journal, as on a shared file system, a reader's lock keeps every writer out.
TEST_F(OutputFiles, AQueryHoldsNoLockWhileItPrints) {
  output({"run", "study.yaml", "--device", "cpu", "--set", "search.trials=60", "--set",
          "space.epochs=1"});
  results::sqlite::Connection writer(workspace_.path("lockstep.db"), false);
  writer.set_journal_mode("DELETE");
  writer.execute("PRAGMA busy_timeout = 0");
  ASSERT_EQ(mkfifo(workspace_.path("pager").c_str(), 0600), 0);
  for (const Names& command : {Names{"trials", "--json"},
                               {"trials", "--csv"},
                               {"sql", "lockstep.db", "SELECT * FROM trials"},
                               {"report", "-o", "pager"},
                               {"export", "--format", "csv", "-o", "pager"},
                               {"predict", "lockstep.db", "events.csv"}}) {
    pollfd pager{open(workspace_.path("pager").c_str(), O_RDWR | O_CLOEXEC), POLLIN};
    ASSERT_GT(fcntl(pager.fd, F_SETPIPE_SZ, 4096), 0);
    {
      const Process query(workspace_, command, "lockstep",
                          {.output_file = workspace_.path("pager")});
      ASSERT_EQ(poll(&pager, 1, 60000), 1);
      EXPECT_NO_THROW(writer.execute("BEGIN EXCLUSIVE; COMMIT")) << command[0];
    }
    close(pager.fd);
  }
}

}  // namespace
}  // namespace lockstep::test
