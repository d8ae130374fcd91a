#include "results/store/merge.hpp"

#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "results/store/reader.hpp"
#include "results/store/study_lock.hpp"

namespace lockstep::results {
namespace {

std::string free_name(sqlite::Connection& db, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; db.integer("SELECT count(*) FROM studies WHERE name = ?", name) > 0;
       ++number) {
    name = fmt::format("{}-{}", wanted, number);
  }
  return name;
}

// Returns a hash of each run, finished trial and result. A later state of a study has them all.
std::set<std::string> contents_of(sqlite::Connection& db, int64_t study) {
  sqlite::Statement rows = db.query(
      "SELECT started || device || versions FROM runs WHERE study_id = ?1 UNION ALL "
      "SELECT trial || state || config || metrics || ifnull(seconds, '') FROM trial_rows "
      "WHERE study_id = ?1 AND state != 'running' UNION ALL "
      "SELECT result || report FROM results WHERE study_id = ?1 UNION ALL "
      "SELECT started || ending FROM runs WHERE study_id = ?1 AND ending IS NOT NULL",
      study);
  std::set<std::string> hashes;
  while (rows.step()) {
    Hash hash;
    hash.add(rows.text(0));
    hashes.insert(hash.hex());
  }
  return hashes;
}

class StudyCopier {
 public:
  StudyCopier(sqlite::Connection& from, int64_t source, sqlite::Connection& to, int64_t target)
      : from_(from), to_(to), source_(source), target_(target) {}

  // Models that the source has dropped since an earlier copy stay.
  void copy_all() {
    for (const char* table : {"trial_rows", "checkpoints"}) {
      to_.query(fmt::format("DELETE FROM {} WHERE study_id = ?", table), target_).run();
    }
    sqlite::Statement models = from_.query("SELECT trial FROM models WHERE study_id = ?", source_);
    while (models.step()) {
      to_.query("DELETE FROM models WHERE study_id = ? AND trial = ?", target_, models.integer(0))
          .run();
    }
    int64_t last_run = to_.integer("SELECT max(id) FROM runs");
    sqlite::Statement runs =
        from_.query("SELECT id FROM runs WHERE study_id = ? ORDER BY id", source_);
    // The runs that are there keep their ids, which the trials of a merged study name too.
    sqlite::Statement kept =
        to_.query("SELECT id FROM runs WHERE study_id = ? ORDER BY id", target_);
    for (bool is_there = true; runs.step();) {
      is_there = is_there && kept.step();
      run_ids_[runs.integer(0)] = is_there ? kept.integer(0) : ++last_run;
    }
    for (const char* table : {"runs", "trial_rows", "curve_rows", "models", "appraisals",
                              "checkpoints", "row_folds", "results", "blob_parts"}) {
      copy_rows(table);
    }
    sqlite::Statement study = from_.query(
        "SELECT definition, identity, events, objectives, test_trial, test FROM studies WHERE id = "
        "?",
        source_);
    study.step();
    std::vector<sqlite::Cell> cells = cells_of(study);
    cells.emplace_back(target_);
    to_.prepare(
           "UPDATE studies SET definition = json_set(?, '$.name', name), identity = ?, events = ?, "
           "objectives = ?, test_trial = ?, test = ? WHERE id = ?")
        .with_cells(cells)
        .run();
  }

 private:
  std::vector<sqlite::Cell> cells_of(const sqlite::Statement& row) const {
    std::vector<sqlite::Cell> cells;
    for (int column = 0; column < row.columns(); ++column) {
      const std::string name = row.name(column);
      sqlite::Cell& cell = cells.emplace_back(row.cell(column));
      if (name == "study_id") cell = target_;
      if (name == "id" || name == "run_id") cell = run_ids_.at(row.integer(column));
    }
    return cells;
  }

  void copy_rows(const std::string& table) const {
    sqlite::Statement rows =
        from_.query(fmt::format("SELECT * FROM {} WHERE study_id = ?", table), source_);
    sqlite::Statement insert =
        to_.prepare(fmt::format("INSERT OR REPLACE INTO {} VALUES ({})", table,
                                fmt::join(Names(rows.columns(), "?"), ", ")));
    while (rows.step()) insert.with_cells(cells_of(rows)).run();
  }

  sqlite::Connection &from_, &to_;
  int64_t source_, target_;
  std::map<int64_t, int64_t> run_ids_;
};

bool is_of_the_search(const std::string& key) {
  return key.starts_with("search.") && key != "search.folds";
}

// Studies with equal keys train the same models on the same events, and score them alike.
std::string joining_key(const StudyRecord& study) {
  std::string key = dump(Json::parse(study.events).at("hash"));
  const Json identity = Json::parse(study.identity);
  for (const auto& [name, value] : identity.items()) {
    if (name != "seed" && !is_of_the_search(name)) key += name + dump(value);
  }
  return key;
}

std::string add_merged_study(sqlite::Connection& db, const StudyReader& first,
                             const std::string& method) {
  const std::string name = free_name(db, first.study().name + "-" + method);
  Json definition = Json::parse(first.study().definition);
  Json search{{"method", method}};
  if (definition.at("search").contains("folds")) search["folds"] = definition["search"]["folds"];
  definition.update({{"name", name}, {"search", search}});
  Json identity{{"search.method", method}, {"search.population", 1}};
  const Json earlier = Json::parse(first.study().identity);
  for (const auto& [key, value] : earlier.items()) {
    if (!is_of_the_search(key)) identity[key] = value;
  }
  db.query(
        "INSERT INTO studies (name, definition, identity, events, objectives) "
        "SELECT ?, ?, ?, events, objectives FROM studies WHERE id = ?",
        name, dump(definition), dump(identity), first.id())
      .run();
  db.query("INSERT INTO row_folds SELECT ?, part, folds FROM row_folds WHERE study_id = ?",
           db.integer("SELECT last_insert_rowid()"), first.id())
      .run();
  return name;
}

// A trial is known by its seed, its configuration and its scores. The new ones take the next
// numbers. Their parents stay behind, in the study that they come from.
void add_trials(sqlite::Connection& db, const StudyReader& member, int64_t merged,
                std::set<std::string>& known) {
  const auto seed = Json::parse(member.study().identity).at("seed").get<int64_t>();
  std::vector<int64_t> trials;
  sqlite::Statement rows = db.query(
      "SELECT trial, config || json_set(metrics, '$.' || ?, ?) FROM trial_rows "
      "WHERE study_id = ? AND state != 'running' ORDER BY trial",
      std::string(kOwnSeed), seed, member.id());
  while (rows.step()) {
    if (known.insert(rows.text(1)).second) trials.push_back(rows.integer(0));
  }
  int64_t number = db.integer("SELECT count(*) FROM trial_rows WHERE study_id = ?", merged);
  const auto from_member = [&](const std::string& sql) {
    return db.prepare(sql +
                      (sql.find("blob_parts") == std::string::npos
                           ? " WHERE study_id = ?3 AND trial = ?4"
                           : " WHERE owner = 'models' AND study_id = ?3 AND item = '' || ?4"));
  };
  std::array copies{
      from_member(
          fmt::format("INSERT INTO trial_rows SELECT ?1, ?2, run_id, 0, NULL, state, score, "
                      "seconds, reason, config, json_set(metrics, '$.{}', {}) FROM trial_rows",
                      kOwnSeed, seed)),
      from_member("INSERT INTO curve_rows SELECT ?1, ?2, metric, series FROM curve_rows"),
      from_member("INSERT INTO models SELECT ?1, ?2, model FROM models"),
      from_member("INSERT INTO blob_parts SELECT owner, ?1, ?2, part, bytes FROM blob_parts")};
  for (const int64_t trial : trials) {
    for (sqlite::Statement& copy : copies) copy.with(merged, number, member.id(), trial).run();
    ++number;
  }
}

// The merged study gets a run of its own, which makes it the one that ran last.
void fill_merged_study(sqlite::Connection& db, const StudyGroup& group, const std::string& method) {
  const int64_t merged = StudyReader(db, group.merged).id();
  std::set<std::string> known;
  sqlite::Statement rows =
      db.query("SELECT config || metrics FROM trial_rows WHERE study_id = ?", merged);
  while (rows.step()) known.insert(rows.text(0));
  for (const std::string& name : group.members) {
    add_trials(db, StudyReader(db, name), merged, known);
  }
  db.query(
        "INSERT INTO runs (study_id, versions, device, ending) SELECT ?, versions, device, ? "
        "FROM runs WHERE study_id = ? ORDER BY id DESC LIMIT 1",
        merged, method, StudyReader(db, group.members.front()).id())
      .run();
}

}  // namespace

CopiedStudy copy_study(sqlite::Connection& from, const std::string& name, sqlite::Connection& to,
                       const std::filesystem::path& database) {
  const StudyReader source(from, name);
  const std::set<std::string> contents = contents_of(from, source.id());
  sqlite::Transaction transaction(to);
  std::optional<int64_t> earlier;
  CopiedStudy copy{free_name(to, name), CopiedStudy::Change::kAdded};
  sqlite::Statement alike = to.query(
      "SELECT id, name FROM studies WHERE identity = ? AND "
      "json_extract(events, '$.hash') = json_extract(?, '$.hash') ORDER BY id",
      source.study().identity, source.study().events);
  while (alike.step()) {
    const std::set<std::string> there = contents_of(to, alike.integer(0));
    if (std::ranges::includes(there, contents)) return {alike.text(1), CopiedStudy::Change::kNone};
    if (!earlier && std::ranges::includes(contents, there)) {
      earlier = alike.integer(0);
      copy = {alike.text(1), CopiedStudy::Change::kExtended};
    }
  }
  const StudyLock lock(database, copy.name);
  if (!earlier) {
    to.query("INSERT INTO studies VALUES (NULL, ?, '', '', '', '', NULL, NULL)", copy.name).run();
  }
  StudyCopier(from, source.id(), to, earlier.value_or(to.integer("SELECT last_insert_rowid()")))
      .copy_all();
  transaction.commit();
  return copy;
}

std::vector<StudyGroup> join_studies(sqlite::Connection& db, const std::filesystem::path& database,
                                     const std::string& method) {
  sqlite::Transaction transaction(db);
  std::map<std::string, size_t> indices;
  std::vector<StudyGroup> groups;
  for (const std::string& name : study_names(db)) {
    const StudyRecord study = StudyReader(db, name).study();
    const auto [index, is_new] = indices.emplace(joining_key(study), groups.size());
    StudyGroup& group = is_new ? groups.emplace_back() : groups[index->second];
    if (Json::parse(study.identity).at("search.method") != method) {
      group.members.push_back(name);
    } else if (group.merged.empty()) {
      group.merged = name;
    }
  }
  for (StudyGroup& group : groups) {
    if (group.members.size() < 2) {
      group.merged.clear();
      continue;
    }
    if (group.merged.empty()) {
      group.merged = add_merged_study(db, StudyReader(db, group.members.front()), method);
    }
    const StudyLock lock(database, group.merged);
    fill_merged_study(db, group, method);
  }
  transaction.commit();
  return groups;
}

}  // namespace lockstep::results
