#include "results/writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "base/version.hpp"

namespace lockstep {
namespace {

constexpr std::string_view kInsertTrial =
    "INSERT INTO trial_rows (study_id, run_id, trial, generation, parent, state, score, "
    "seconds, reason, config, metrics) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

std::string versions() {
  const Json all{
      {"lockstep", version()}, {"compiler", compiler_version()}, {"sqlite", sqlite3_libversion()}};
  return all.dump();
}

// Curves are most of what a study stores, and a compiled format is faster than fmt::join.
std::string series_json(std::span<const double> values) {
  constexpr size_t kLongestNumber = 24;
  std::string text(2 + values.size() * (kLongestNumber + 1), '[');
  char* end = &text[1];
  for (const double& value : values) {
    if (&value != values.data()) *end++ = ',';
    end = fmt::format_to(end, FMT_COMPILE("{}"), value);
  }
  *end++ = ']';
  text.resize(end - text.data());
  return text;
}

}  // namespace

StudyWriter::StudyWriter(sqlite::Connection& db, const StudyRecord& study,
                         const std::string& device)
    : db_(db), direction_(study.direction) {
  sqlite::Transaction transaction(db_);
  study_id_ = db_.integer(
      "INSERT INTO studies (name, definition, identity, events, objective, maximise) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (name) DO UPDATE SET "
      "definition = ?2, identity = ?3, events = ?4, objective = ?5, maximise = ?6 RETURNING id",
      study.name, study.definition, study.identity, study.events, study.objective,
      int64_t{direction_ == Direction::kMaximise ? 1 : 0});
  run_id_ =
      db_.integer("INSERT INTO runs (study_id, versions, device) VALUES (?, ?, ?) RETURNING id",
                  study_id_, versions(), device);
  forget_running();
  transaction.commit();
}

void StudyWriter::mark_running(std::span<const Trial> trials) {
  sqlite::Transaction transaction(db_);
  sqlite::Statement statement = db_.prepare(kInsertTrial);
  running_configs_.clear();
  for (const Trial& trial : trials) {
    running_configs_[trial.number] = trial.config.json().dump();
    insert(statement, trial);
  }
  transaction.commit();
}

void StudyWriter::commit_wave(std::span<const FinishedTrial> finished, int64_t models_to_keep,
                              double seconds) {
  sqlite::Transaction transaction(db_);
  forget_running();
  sqlite::Statement add_trial = db_.prepare(kInsertTrial);
  sqlite::Statement add_curve = db_.prepare("INSERT INTO curve_rows VALUES (?, ?, ?, ?)");
  sqlite::Statement add_model = db_.prepare("INSERT INTO models VALUES (?, ?, ?)");
  for (const auto& [trial, curves, model] : finished) {
    insert(add_trial, trial);
    for (const Curve& curve : curves) {
      add_curve.with(study_id_, trial.number, curve.metric, series_json(curve.values)).run();
    }
    if (!model.empty()) add_model.with(study_id_, trial.number, model).run();
  }
  // CROSS JOIN starts from the few models, and not from all trials.
  db_.query(
         fmt::format("DELETE FROM models WHERE study_id = ?1 AND trial NOT IN (SELECT trial FROM "
                     "models CROSS JOIN trial_rows USING (study_id, trial) WHERE study_id = ?1 "
                     "ORDER BY {} LIMIT ?2)",
                     best_first(direction_)),
         study_id_, models_to_keep)
      .run();
  db_.query("UPDATE runs SET seconds = ? WHERE id = ?", seconds, run_id_).run();
  transaction.commit();
}

void StudyWriter::store_test(int64_t trial, const Metrics& metrics) {
  db_.query("UPDATE studies SET test_trial = ?, test = ? WHERE id = ?", trial,
            metrics_json(metrics).dump(), study_id_)
      .run();
}

void StudyWriter::end(std::string_view ending, double seconds) {
  db_.query("UPDATE runs SET ending = ?, seconds = ? WHERE id = ?", ending, seconds, run_id_).run();
}

void StudyWriter::insert(sqlite::Statement& statement, const Trial& trial) const {
  statement
      .with(study_id_, run_id_, trial.number, trial.generation, trial.parent, to_text(trial.state),
            trial.score, trial.seconds, trial.reason, running_configs_.at(trial.number),
            metrics_json(trial.metrics).dump())
      .run();
}

void StudyWriter::forget_running() {
  db_.query("DELETE FROM trial_rows WHERE study_id = ? AND state = 'running'", study_id_).run();
}

}  // namespace lockstep
