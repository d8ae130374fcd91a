// These tests open databases on file systems that several machines share.
#include <unistd.h>

#include <array>
#include <climits>

#include "results/store/database/database.hpp"
#include "results/store/database/locked_file.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using Locks = results::FileSystem::Locks;

constexpr uint32_t kLustreType = 0x0BD00BD0;
constexpr results::FileSystem kUnsharedLocks{false, Locks::kOneMachine};

std::string journal_mode_of(results::sqlite::Connection& db) {
  results::sqlite::Statement mode = db.query("PRAGMA journal_mode");
  mode.step();
  return mode.text(0);
}

TEST(FileSystems, OnlyKnownTypesAreTrusted) {
  EXPECT_TRUE(results::FileSystem::of(0xEF53, {}).is_local);
  for (const uint32_t type : {0x12345678U, 0x5346414FU, 0x65735546U}) {  // unknown, AFS and FUSE
    EXPECT_FALSE(results::FileSystem::of(type, {}).is_local);
    EXPECT_EQ(results::FileSystem::of(type, {}).locks, Locks::kOneMachine);
  }
  EXPECT_EQ(results::FileSystem::of(kLustreType, {"rw", "flock"}).locks, Locks::kEverywhere);
  EXPECT_EQ(results::FileSystem::of(kLustreType, {"rw", "localflock"}).locks, Locks::kOneMachine);
  EXPECT_EQ(results::FileSystem::of(kLustreType, {"rw", "noflock"}).locks, Locks::kNone);
  EXPECT_EQ(results::FileSystem::of(0x6969, {"local_lock=none"}).locks, Locks::kEverywhere);
  EXPECT_EQ(results::FileSystem::of(0x6969, {"nolock"}).locks, Locks::kOneMachine);
}

TEST(FileSystems, ADatabaseLeavesItsWriteAheadLogOnASharedOne) {
  const Workspace workspace;
  const auto mode_on = [&](const results::FileSystem& system) {
    results::sqlite::Connection db = results::open_for_writing(workspace.path("a.db"), system);
    return journal_mode_of(db);
  };
  EXPECT_EQ(mode_on({true, Locks::kEverywhere}), "wal");
  EXPECT_EQ(mode_on({false, Locks::kEverywhere}), "delete");
}

TEST(FileSystems, AWriterWhoseLockCannotBeSeenKeepsOthersOut) {
  const Workspace workspace;
  const std::string path = workspace.path("a.db");
  results::open_for_writing(path, kUnsharedLocks);
  const std::string before = workspace.read("a.db");
  const std::string marker = workspace.write("a.db-writer-node-7-4242-1", "");
  const auto names_it =
      says({"process 4242 on node-7", "its own --db", "remove", "a.db-writer-node-7-4242-1"});
  EXPECT_THAT(refusal([&] { results::open_for_writing(path, kUnsharedLocks); }), names_it);
  EXPECT_THAT(refusal([&] { results::open_for_reading(path, kUnsharedLocks); }), names_it);
  EXPECT_EQ(workspace.read("a.db"), before);
  std::filesystem::remove(marker);
  EXPECT_NO_THROW(results::open_for_writing(path, kUnsharedLocks));
}

TEST(FileSystems, WritersOfOneMachineShareADatabaseAndLeaveNoMarker) {
  const Workspace workspace;
  const auto markers = [&] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator(workspace.path("")), [](const auto& file) {
          return file.path().string().find("-writer-") != std::string::npos;
        });
  };
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  // A killed writer left this marker.
  workspace.write(fmt::format("a.db-writer-{}-{}-1", host.data(), INT_MAX), "");
  {
    results::LockedFile seen;
    ASSERT_TRUE(seen.lock(workspace.path("a.db-writer-container-17-1")));
    const results::sqlite::Connection first =
        results::open_for_writing(workspace.path("a.db"), kUnsharedLocks);
    const results::sqlite::Connection second =
        results::open_for_writing(workspace.path("a.db"), kUnsharedLocks);
    EXPECT_EQ(markers(), 3);
  }
  EXPECT_EQ(markers(), 0);
}

TEST(FileSystems, OneWithoutLocksCanBeReadButNotWritten) {
  Workspace workspace;
  workspace.run();
  const results::FileSystem noflock = results::FileSystem::of(kLustreType, {"noflock"});
  EXPECT_THAT(refusal([&] { results::open_for_writing(workspace.path("study.db"), noflock); }),
              says({"without locks", "noflock", "--db"}));
  EXPECT_EQ(results::open_for_reading(workspace.path("study.db"), noflock)
                .integer("SELECT count(*) FROM trials"),
            12);
}

}  // namespace
}  // namespace lockstep::test
