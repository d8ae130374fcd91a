#include "results/database.hpp"

#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/write_error.hpp"

namespace lockstep {
namespace {

constexpr int64_t kApplicationId = 0x4C4B5350;  // "LKSP"
constexpr int64_t kSchemaVersion = 1;

// The two views are the interface. The tables may change with the version.
constexpr const char* kSchema = R"sql(
CREATE TABLE studies (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  definition TEXT NOT NULL,  -- JSON: the study file of the latest run, with every default filled in
  identity TEXT NOT NULL,    -- JSON: what must stay the same for the study to resume
  events TEXT NOT NULL,      -- JSON: their hash, columns and counts
  objectives TEXT NOT NULL,  -- JSON: for each name, whether it is maximised
  test_trial INTEGER,
  test TEXT                  -- JSON: that trial's metrics on the test events
);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  study_id INTEGER NOT NULL REFERENCES studies,
  started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
  versions TEXT NOT NULL,    -- JSON
  device TEXT NOT NULL,
  seconds REAL NOT NULL DEFAULT 0,        -- of the search
  later_seconds REAL NOT NULL DEFAULT 0,  -- of all after it
  ending TEXT                -- null while it runs, or if it was killed
);
CREATE TABLE trial_rows (
  study_id INTEGER NOT NULL REFERENCES studies,
  trial INTEGER NOT NULL,
  run_id INTEGER NOT NULL REFERENCES runs,
  generation INTEGER NOT NULL,
  parent INTEGER,
  state TEXT NOT NULL        -- IN would build a table for each row that is added
    CHECK (state = 'running' OR state = 'complete' OR state = 'pruned' OR state = 'failed'),
  score REAL,
  seconds REAL,
  reason TEXT,
  config TEXT NOT NULL,
  metrics TEXT NOT NULL,
  PRIMARY KEY (study_id, trial)
);
CREATE INDEX trials_by_score ON trial_rows (study_id, state, score, trial);
CREATE TABLE curve_rows (
  study_id INTEGER NOT NULL REFERENCES studies,
  trial INTEGER NOT NULL,
  metric TEXT NOT NULL,
  series TEXT NOT NULL,      -- JSON: a value for each step
  PRIMARY KEY (study_id, trial, metric)
);
CREATE TABLE models (
  study_id INTEGER NOT NULL REFERENCES studies,
  trial INTEGER NOT NULL,
  model BLOB NOT NULL,       -- CBOR
  PRIMARY KEY (study_id, trial)
);
CREATE TABLE conclusions (
  study_id INTEGER PRIMARY KEY REFERENCES studies,
  report TEXT NOT NULL,      -- JSON
  model BLOB NOT NULL        -- CBOR
);
CREATE TABLE productions (
  study_id INTEGER PRIMARY KEY REFERENCES studies,
  report TEXT NOT NULL,      -- JSON
  model BLOB                 -- CBOR; null if it failed
);
CREATE TABLE appraisals (
  study_id INTEGER PRIMARY KEY REFERENCES studies,
  report TEXT NOT NULL       -- JSON: the final model's plots, and its test score's interval
);
CREATE TABLE checkpoints (
  study_id INTEGER NOT NULL REFERENCES studies,
  name TEXT NOT NULL,        -- a hash of all that the state follows from, the version included
  state BLOB NOT NULL,
  PRIMARY KEY (study_id, name)
);
CREATE TABLE row_folds (
  study_id INTEGER NOT NULL REFERENCES studies,
  part INTEGER NOT NULL,
  folds BLOB NOT NULL,       -- for each row, 8 bytes of fingerprint and a signed one of fold
  PRIMARY KEY (study_id, part)
);
CREATE VIEW trials AS
  SELECT name AS study, trial, generation, parent, state, score, config, metrics, seconds
  FROM trial_rows JOIN studies ON studies.id = study_id;
CREATE VIEW curves AS
  SELECT name AS study, trial, point.key + 1 AS step, metric, point.value AS value
  FROM curve_rows JOIN studies ON studies.id = study_id, json_each(series) AS point;
)sql";

// WAL needs memory that all users of the file share, which machines on a network cannot.
bool is_on_network(const std::filesystem::path& path) {
  constexpr std::array<uint32_t, 12> kNetworkKinds{
      0x6969,      // NFS
      0x517B,      // SMB
      0xFE534D42,  // SMB2
      0xFF534D42,  // CIFS
      0x5346414F,  // OpenAFS
      0x6B414653,  // kAFS
      0x0BD00BD0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00C36400,  // Ceph
      0x01021997,  // 9P
      0x65735546,  // FUSE, as under EOS and sshfs
  };
  struct statfs info {};
  return statfs(path.c_str(), &info) == 0 &&
         std::ranges::count(kNetworkKinds, static_cast<uint32_t>(info.f_type)) > 0;
}

// SQLite would take a device, or a file of one byte, for an empty database.
void refuse_odd_files(const std::filesystem::path& path) {
  std::error_code absent;
  if (!exists(path, absent)) return;
  if (!is_regular_file(path, absent) || file_size(path, absent) == 1) {
    refuse("{} is not a lockstep database.", path.string());
  }
}

// The database or the folder for its journal, if one of them is read-only. It sets errno.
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

// Returns false for an empty database, which a writer may take.
bool has_schema(sqlite::Connection& db, const std::filesystem::path& path) {
  sqlite::Statement header = db.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  header.step();
  if (header.integer(0) == 0 && header.integer(2) == 0) return false;
  if (header.integer(0) != kApplicationId) refuse("{} is not a lockstep database.", path.string());
  if (header.integer(1) > kSchemaVersion) {
    refuse("{} has schema version {}, and this lockstep reads up to {}. Use a newer lockstep.",
           path.string(), header.integer(1), kSchemaVersion);
  }
  return true;
}

}  // namespace

sqlite::Connection open_for_writing(const std::filesystem::path& path) {
  refuse_odd_files(path);
  if (const auto part = read_only_part(path)) fail_to_write(*part, errno);
  sqlite::Connection db(path, true);
  const bool is_new = !has_schema(db, path);
  if (is_new) db.execute("PRAGMA page_size = 16384");  // a wave then takes fewer system calls
  db.set_journal_mode(is_on_network(path) ? "DELETE" : "WAL");
  db.execute("PRAGMA synchronous = FULL");
  if (is_new) {
    sqlite::Transaction transaction(db);
    if (!has_schema(db, path)) {  // another run may have been first
      db.execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};", kSchema,
                             kApplicationId, kSchemaVersion));
    }
    transaction.commit();
  }
  return db;
}

sqlite::Connection open_for_reading(const std::filesystem::path& path) {
  refuse_odd_files(path);
  // A reader of a write-ahead log makes two files, which it then could not make or not remove.
  const bool is_archived = read_only_part(path) && !has_journal(path);
  sqlite::Connection db =
      is_archived ? sqlite::Connection::frozen(path) : sqlite::Connection(path, false);
  db.execute("BEGIN");
  if (!has_schema(db, path)) refuse("{} holds no study.", path.string());
  db.forbid_changes();
  return db;
}

}  // namespace lockstep
