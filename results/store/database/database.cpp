#include "results/store/database/database.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "base/error.hpp"
#include "base/system/write_error.hpp"
#include "results/store/database/locked_file.hpp"
#include "results/store/schema.hpp"

namespace lockstep::results {
namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

// Markers keep a database to one machine at a time, where locks may hold on one machine only.
//
// A writer's marker is a locked file named DATABASE-writer-HOST-PROCESS-NUMBER. A process that sees
// a marker but not its lock would not see that writer's other locks either.
std::filesystem::path marker_prefix(const std::filesystem::path& database) {
  return weakly_canonical(absolute(database)).string() + "-writer-";
}

// Removes the last "-NUMBER" from the text.
std::optional<int64_t> take_last_number(std::string& text) {
  const size_t dash = text.rfind('-');
  if (dash == std::string::npos) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text.substr(dash + 1));
  text.resize(dash);
  return number;
}

// Throws InputError if it finds a marker without its lock. It removes the markers of this host's
// dead processes.
void refuse_unseen_writers(const std::filesystem::path& database) {
  const std::filesystem::path prefix = marker_prefix(database);
  const std::string start = prefix.filename();
  std::error_code absent;
  for (const std::filesystem::path& marker :
       std::filesystem::directory_iterator(prefix.parent_path(), absent)) {
    std::string host = marker.filename();
    if (!host.starts_with(start)) continue;
    host.erase(0, start.size());
    const int64_t process = take_last_number(host) ? take_last_number(host).value_or(0) : 0;
    const bool is_here = host == host_name();
    if (process <= 0 || (is_here && process == getpid()) || LockedFile::is_locked(marker)) continue;
    if (is_here && kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH) {
      remove(marker, absent);
    } else if (exists(marker, absent)) {
      refuse(
          "process {} on {} is writing to {}, and this file system does not show its locks here, "
          "so using the database now could damage it. Wait for that job, or give this one its own "
          "--db. If that job has ended, remove {}.",
          process, host, database.string(), marker.string());
    }
  }
}

// Creates this writer's marker, which lasts as long as the result. It looks for other writers only
// once its own marker is there, so two that start together cannot both go on.
std::unique_ptr<LockedFile> mark_as_writer(const std::filesystem::path& database) {
  static std::atomic<int> count = 0;
  const std::string name =
      fmt::format("{}{}-{}-{}", marker_prefix(database).string(), host_name(), getpid(), ++count);
  // The marker gets its name once it is locked, so that nobody on this machine finds it unlocked.
  auto marker = std::make_unique<LockedFile>();
  marker->lock(name + ".lock");
  marker->rename(name);
  refuse_unseen_writers(database);
  return marker;
}

// SQLite would take a device, or a file of one byte, for an empty database.
void refuse_odd_files(const std::filesystem::path& path) {
  std::error_code absent;
  if (!exists(path, absent)) return;
  if (!is_regular_file(path, absent) || file_size(path, absent) == 1) {
    refuse("{} is not a lockstep database.", path.string());
  }
}

// Returns the database or the folder of its journal, if one of them is read-only. It sets errno.
std::optional<std::string> read_only_part(const std::filesystem::path& path) {
  std::error_code absent;
  const std::filesystem::path file = weakly_canonical(absolute(path, absent), absent);
  for (const std::filesystem::path& part : {file, file.parent_path()}) {
    if (access(part.c_str(), W_OK) != 0 && errno != ENOENT) return part;
  }
  return std::nullopt;
}

bool has_journal(const std::filesystem::path& path) {
  std::error_code absent;
  const std::string file = weakly_canonical(path, absent);
  return std::filesystem::exists(file + "-wal", absent) ||
         std::filesystem::exists(file + "-journal", absent);
}

std::optional<sqlite::Connection> open_snapshot(const std::filesystem::path& path,
                                                const FileSystem& system) {
  refuse_odd_files(path);
  // A reader that saw no writer's lock would roll that writer's transaction back.
  if (system.locks != FileSystem::Locks::kEverywhere) refuse_unseen_writers(path);
  // A reader of a write-ahead log makes two files, which it then could not make or not remove.
  const bool is_immutable =
      (read_only_part(path) || system.locks == FileSystem::Locks::kNone) && !has_journal(path);
  sqlite::Connection db =
      is_immutable ? sqlite::Connection::immutable(path) : sqlite::Connection(path, false);
  db.execute("BEGIN");
  const int64_t version = schema_version(db, path);
  if (version == 0) return std::nullopt;
  if (version == 1) add_views_of_version_1(db);
  db.make_query_only();
  return db;
}

}  // namespace

sqlite::Connection open_for_writing(const std::filesystem::path& path, const FileSystem& system) {
  refuse_odd_files(path);
  if (const auto part = read_only_part(path)) fail_to_write(*part, errno);
  if (system.locks == FileSystem::Locks::kNone) fail_without_locks(path);
  std::unique_ptr<LockedFile> marker;
  if (system.locks == FileSystem::Locks::kOneMachine) marker = mark_as_writer(path);
  sqlite::Connection db(path, true);
  db.keep_while_open(std::move(marker));
  const int64_t version = schema_version(db, path);
  // A wave then takes fewer system calls.
  if (version == 0) db.execute("PRAGMA page_size = 16384");
  db.set_journal_mode(system.is_local ? "WAL" : "DELETE");
  db.execute("PRAGMA synchronous = FULL");
  if (version < kSchemaVersion) update_schema(db, path);
  return db;
}

sqlite::Connection open_for_reading(const std::filesystem::path& path, const FileSystem& system) {
  std::optional<sqlite::Connection> db = open_snapshot(path, system);
  if (!db) refuse("{} holds no study.", path.string());
  return std::move(*db);
}

std::optional<sqlite::Connection> open_if_in_use(const std::filesystem::path& path) {
  if (std::error_code absent; !exists(path, absent)) return std::nullopt;
  return open_snapshot(path, FileSystem::of(path));
}

}  // namespace lockstep::results
