#include "results/store/schema.hpp"

#include "base/error.hpp"

namespace lockstep::results {
namespace {

constexpr int64_t kApplicationId = 0x4C4B5350;  // "LKSP"

// The two views are the interface, and the tables may change with the version. They keep older
// words: a "conclusion" is a final evaluation, a "production" is a final fit, an "appraisal" holds
// a model's diagnostics, and an "ending" is the reason why a run stopped.
constexpr const char* kSinceVersion1 = R"sql(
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
CREATE TABLE appraisals (
  study_id INTEGER PRIMARY KEY REFERENCES studies,
  report TEXT NOT NULL       -- JSON: the best trial's plots, and its test score's interval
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

constexpr const char* kSinceVersion2 = R"sql(
CREATE TABLE results (
  study_id INTEGER NOT NULL REFERENCES studies,
  result INTEGER NOT NULL,   -- from 1, in the order in which they were made
  kind TEXT NOT NULL CHECK (kind IN ('conclusion', 'production')),
  report TEXT NOT NULL,      -- JSON
  appraisal TEXT,            -- JSON, as in appraisals; null until its run ends
  model BLOB,                -- CBOR; null if it failed
  PRIMARY KEY (study_id, result)
);
CREATE TABLE blob_parts (    -- the rest of a large model or state, whose row holds its first part
  owner TEXT NOT NULL,       -- that row's table
  study_id INTEGER NOT NULL REFERENCES studies,
  item TEXT NOT NULL,        -- its trial, result or name
  part INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (owner, study_id, item, part)
);
CREATE TRIGGER parts_of_models AFTER DELETE ON models BEGIN
  DELETE FROM blob_parts
  WHERE owner = 'models' AND study_id = OLD.study_id AND item = CAST(OLD.trial AS TEXT);
END;
CREATE TRIGGER parts_of_checkpoints AFTER DELETE ON checkpoints BEGIN
  DELETE FROM blob_parts
  WHERE owner = 'checkpoints' AND study_id = OLD.study_id AND item = OLD.name;
END;
)sql";

// In version 1 a study had one final evaluation or one final fit, and one set of diagnostics, of
// that or of a trial.
constexpr const char* kResultsOfVersion1 = R"sql(
SELECT study_id, 1 AS result, 'conclusion' AS kind, report,
  (SELECT report FROM appraisals WHERE study_id = conclusions.study_id
   AND json_extract(report, '$.subject') NOT LIKE 'trial %') AS appraisal, model
FROM conclusions
UNION ALL
SELECT study_id, 1, 'production', report,
  (SELECT report FROM appraisals WHERE study_id = productions.study_id
   AND json_extract(report, '$.subject') NOT LIKE 'trial %'), model
FROM productions
)sql";

}  // namespace

int64_t schema_version(sqlite::Connection& db, const std::filesystem::path& path) {
  sqlite::Statement header = db.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  header.step();
  if (header.integer(0) == 0 && header.integer(2) == 0) return 0;
  if (header.integer(0) != kApplicationId || header.integer(1) < 1) {
    refuse("{} is not a lockstep database.", path.string());
  }
  if (header.integer(1) > kSchemaVersion) {
    refuse("{} has schema version {}, and this lockstep reads up to {}. Use a newer lockstep.",
           path.string(), header.integer(1), kSchemaVersion);
  }
  return header.integer(1);
}

void update_schema(sqlite::Connection& db, const std::filesystem::path& path) {
  sqlite::Transaction transaction(db);
  const int64_t version = schema_version(db, path);  // Another run may have been first.
  if (version == 0) db.execute(kSinceVersion1);
  if (version <= 1) db.execute(kSinceVersion2);
  if (version == 1) {
    db.execute(
        fmt::format("INSERT INTO results {}; DROP TABLE conclusions; DROP TABLE productions;",
                    kResultsOfVersion1));
  }
  db.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId,
                         kSchemaVersion));
  transaction.commit();
}

void add_views_of_version_1(sqlite::Connection& db) {
  db.execute(
      fmt::format("CREATE TEMP VIEW results AS {}; "
                  "CREATE TEMP TABLE blob_parts (owner, study_id, item, part, bytes);",
                  kResultsOfVersion1));
}

}  // namespace lockstep::results
