#include "results/store/writer.hpp"

#include <fmt/ranges.h>

#include <fmt/compile.h>
#include <sqlite3.h>

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "base/version.hpp"
#include "results/store/database/blob_parts.hpp"

namespace lockstep::results {
namespace {

constexpr size_t kRowsPerPart = 1 << 20;  // SQLite limits the size of a blob.
constexpr size_t kWorkPerTrial = 4096;    // The unit is that of in_parallel.

// A generation that is trained again keeps its earlier trials until it ends.
constexpr std::string_view kInsertTrial =
    "INSERT INTO trial_rows (study_id, run_id, trial, generation, parent, state, score, "
    "seconds, reason, config, metrics) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO "
    "NOTHING";

sqlite::Blob pack_row_folds(std::span<const RowFold> rows) {
  static_assert(std::endian::native == std::endian::little);
  sqlite::Blob bytes(rows.size() * RowFold::kStoredBytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    uint8_t* stored = &bytes[i * RowFold::kStoredBytes];
    std::memcpy(stored, &rows[i].fingerprint, sizeof(uint64_t));
    stored[sizeof(uint64_t)] = static_cast<uint8_t>(rows[i].fold);
  }
  return bytes;
}

std::string objectives_json(const engine::Objectives& objectives) {
  Json json;
  for (const engine::MetricInfo& metric : objectives) {
    json[metric.name] = metric.direction == engine::Direction::kMaximise;
  }
  return dump(json);
}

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
                         const std::string& device, std::span<const RowFold> row_folds)
    : db_(db) {
  sqlite::Transaction transaction(db_);
  db_.query(
         "INSERT INTO studies (name, definition, identity, events, objectives) "
         "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (name) DO UPDATE SET "
         "definition = ?2, identity = ?3, events = ?4, objectives = ?5",
         study.name, study.definition, study.identity, study.events,
         objectives_json(study.objectives))
      .run();
  study_id_ = db_.integer("SELECT id FROM studies WHERE name = ?", study.name);
  db_.query("DELETE FROM row_folds WHERE study_id = ?", study_id_).run();
  for (int64_t part = 0; !row_folds.empty(); ++part) {
    const auto rows = row_folds.first(std::min(row_folds.size(), kRowsPerPart));
    db_.query("INSERT INTO row_folds VALUES (?, ?, ?)", study_id_, part, pack_row_folds(rows))
        .run();
    row_folds = row_folds.subspan(rows.size());
  }
  db_.query("INSERT INTO runs (study_id, versions, device) VALUES (?, ?, ?)", study_id_, versions(),
            device)
      .run();
  run_id_ = db_.integer("SELECT last_insert_rowid()");
  delete_running();
  transaction.commit();
}

void StudyWriter::mark_running(std::span<const Trial> trials) {
  sqlite::Transaction transaction(db_);
  sqlite::Statement statement = db_.prepare(kInsertTrial);
  std::vector<std::string> configs(trials.size());
  in_parallel(trials.size(), trials.size() * kWorkPerTrial,
              [&](size_t i) { configs[i] = dump(trials[i].config.json()); });
  for (size_t i = 0; i < trials.size(); ++i) insert(statement, trials[i], configs[i], "{}");
  transaction.commit();
}

void StudyWriter::commit_wave(std::span<const FinishedTrial> finished,
                              std::span<const int64_t> kept_models, double seconds) {
  sqlite::Transaction transaction(db_);
  add(finished, kept_models, seconds);
  transaction.commit();
}

void StudyWriter::commit_generation(std::span<const FinishedTrial> finished,
                                    std::span<const int64_t> kept_models, double seconds) {
  sqlite::Transaction transaction(db_);
  const Trial& first = finished.front().trial;
  for (const char* table : {"trial_rows", "curve_rows", "models"}) {
    db_.query(fmt::format("DELETE FROM {} WHERE study_id = ? AND trial >= ?", table), study_id_,
              first.generation == 0 ? 0 : first.number)
        .run();
  }
  add(finished, kept_models, seconds);
  transaction.commit();
}

void StudyWriter::add(std::span<const FinishedTrial> finished, std::span<const int64_t> kept_models,
                      double seconds) {
  delete_running();
  sqlite::Statement add_trial = db_.prepare(kInsertTrial);
  sqlite::Statement add_curve = db_.prepare("INSERT INTO curve_rows VALUES (?, ?, ?, ?)");
  // A trial's texts are its configuration, its metrics and then its curves.
  std::vector<Names> texts(finished.size());
  in_parallel(finished.size(), finished.size() * kWorkPerTrial, [&](size_t i) {
    const Trial& trial = finished[i].trial;
    texts[i] = {dump(trial.config.json()), dump(engine::metrics_json(trial.metrics))};
    for (const engine::Curve& curve : finished[i].curves) {
      texts[i].push_back(series_json(curve.values));
    }
  });
  for (size_t i = 0; i < finished.size(); ++i) {
    const auto& [trial, curves, model] = finished[i];
    insert(add_trial, trial, texts[i][0], texts[i][1]);
    for (size_t k = 0; k < curves.size(); ++k) {
      add_curve.with(study_id_, trial.number, curves[k].metric, texts[i][2 + k]).run();
    }
    if (!model.empty()) add_model(trial.number, model);
  }
  db_.query(
         "DELETE FROM models WHERE study_id = ? AND trial NOT IN (SELECT value FROM json_each(?))",
         study_id_, Json(kept_models).dump())
      .run();
  db_.query("UPDATE runs SET seconds = ? WHERE id = ?", seconds, run_id_).run();
}

void StudyWriter::add_model(int64_t trial, const sqlite::Blob& model) {
  const BlobOwner owner{"models", study_id_, std::to_string(trial)};
  db_.query("INSERT INTO models VALUES (?, ?, ?)", study_id_, trial,
            store_later_parts(db_, owner, model))
      .run();
}

void StudyWriter::store_models(std::span<const TrialModel> models) {
  sqlite::Transaction transaction(db_);
  for (const auto& [trial, model] : models) add_model(trial, model);
  transaction.commit();
}

void StudyWriter::replace_model(int64_t trial, const sqlite::Blob& model) {
  sqlite::Transaction transaction(db_);
  db_.query("DELETE FROM models WHERE study_id = ? AND trial = ?", study_id_, trial).run();
  add_model(trial, model);
  transaction.commit();
}

void StudyWriter::store_test(int64_t trial, const engine::Metrics& metrics) {
  db_.query("UPDATE studies SET test_trial = ?, test = ? WHERE id = ?", trial,
            dump(engine::metrics_json(metrics)), study_id_)
      .run();
}

int64_t StudyWriter::store_final_evaluation(const FinalEvaluation& final_evaluation,
                                            const sqlite::Blob& model) {
  return add_result("conclusion", final_evaluation.json(), model);
}

int64_t StudyWriter::store_final_fit(const FinalFit& final_fit, const sqlite::Blob& model) {
  return add_result("production", final_fit.json(), model);
}

int64_t StudyWriter::add_result(std::string_view kind, const Json& report,
                                const sqlite::Blob& model) {
  sqlite::Transaction transaction(db_);
  const int64_t number =
      1 + db_.integer("SELECT max(result) FROM results WHERE study_id = ?", study_id_);
  db_.query("INSERT INTO results VALUES (?, ?, ?, ?, NULL, ?)", study_id_, number, kind,
            dump(report),
            store_later_parts(db_, {"results", study_id_, std::to_string(number)}, model))
      .run();
  transaction.commit();
  return number;
}

void StudyWriter::store_model_diagnostics(int64_t result,
                                          const ModelDiagnostics& model_diagnostics) {
  const std::string report = dump(model_diagnostics.json());
  if (result == StoredResult::kBestTrial) {
    db_.query("INSERT OR REPLACE INTO appraisals VALUES (?, ?)", study_id_, report).run();
  } else {
    db_.query("UPDATE results SET appraisal = ? WHERE study_id = ? AND result = ?", report,
              study_id_, result)
        .run();
  }
}

void StudyWriter::end(std::string_view stop_reason, double search_seconds, double later_seconds) {
  sqlite::Transaction transaction(db_);
  delete_running();
  db_.query("UPDATE runs SET ending = ?, seconds = ?, later_seconds = ? WHERE id = ?", stop_reason,
            search_seconds, later_seconds, run_id_)
      .run();
  transaction.commit();
}

void StudyWriter::insert(sqlite::Statement& statement, const Trial& trial, std::string_view config,
                         std::string_view metrics) const {
  statement
      .with(study_id_, run_id_, trial.number, trial.generation, trial.parent, to_text(trial.state),
            trial.score, trial.seconds, trial.reason, config, metrics)
      .run();
}

void StudyWriter::delete_running() {
  db_.query("DELETE FROM trial_rows WHERE study_id = ? AND state = 'running'", study_id_).run();
}

}  // namespace lockstep::results
