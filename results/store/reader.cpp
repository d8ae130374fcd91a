#include "results/store/reader.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "results/store/database/blob_parts.hpp"

namespace lockstep::results {
namespace {

constexpr std::string_view kSelectTrials =
    "SELECT trial, generation, parent, state, score, seconds, reason, config, metrics "
    "FROM trial_rows WHERE study_id = ?1";

Trial read_fields(const sqlite::Statement& row) {
  Trial trial{.number = row.integer(0),
              .generation = row.integer(1),
              .state = trial_state_named(row.view(3))};
  if (!row.is_null(2)) trial.parent = row.integer(2);
  if (!row.is_null(4)) trial.score = row.real(4);
  if (!row.is_null(5)) trial.seconds = row.real(5);
  if (!row.is_null(6)) trial.reason = row.text(6);
  return trial;
}

Trial read_trial(const sqlite::Statement& row) {
  Trial trial = read_fields(row);
  trial.config = search::Config::from_json(Json::parse(row.view(7)));
  trial.metrics = engine::metrics_from_json(Json::parse(row.view(8)));
  return trial;
}

}  // namespace

Names study_names(sqlite::Connection& db) {
  sqlite::Statement rows = db.query(
      "SELECT name FROM studies ORDER BY (SELECT max(id) FROM runs WHERE study_id = studies.id)");
  Names names;
  while (rows.step()) names.push_back(rows.text(0));
  return names;
}

StudyReader::StudyReader(sqlite::Connection& db, const std::optional<std::string>& name,
                         std::optional<int64_t> result)
    : db_(db), result_(result) {
  const Names names = study_names(db);
  if (names.empty()) refuse("the database holds no study.");
  const std::string chosen = name.value_or(names.back());
  sqlite::Statement row = db.query(
      "SELECT id, definition, identity, events, objectives FROM studies WHERE name = ?", chosen);
  if (!row.step()) {
    refuse("the database has no study {}. {}", quote(chosen), suggest(chosen, names));
  }
  id_ = row.integer(0);
  study_ = {
      .name = chosen, .definition = row.text(1), .identity = row.text(2), .events = row.text(3)};
  const Json objectives = Json::parse(row.text(4));
  for (const auto& [metric, maximised] : objectives.items()) {
    study_.objectives.push_back(
        {metric, maximised ? engine::Direction::kMaximise : engine::Direction::kMinimise});
  }
  if (result) chosen_result();
}

StudySummary StudyReader::progress() const {
  StudySummary summary{.study = study_};
  sqlite::Statement runs = db_.query(
      "SELECT device, started, ending, seconds, json_extract(versions, '$.lockstep'), "
      "later_seconds FROM runs WHERE study_id = ? ORDER BY id",
      id_);
  while (runs.step()) {
    summary.device = runs.text(0);
    summary.started = runs.text(1);
    summary.stop_reason = runs.is_null(2) ? std::nullopt : std::optional(runs.text(2));
    summary.search_seconds += runs.real(3);
    summary.seconds += runs.real(3) + runs.real(5);
    summary.version = runs.text(4);
  }
  sqlite::Statement counts =
      db_.query("SELECT state, count(*) FROM trial_rows WHERE study_id = ? GROUP BY state", id_);
  while (counts.step()) summary.counts.add(trial_state_named(counts.text(0)), counts.integer(1));
  return summary;
}

StudySummary StudyReader::summary() const {
  StudySummary summary = progress();
  summary.warnings = Json::parse(study_.events).value("warnings", Names());
  if (const Json data = Json::parse(study_.definition).value("data", Json::object());
      data.contains("signal")) {
    summary.signal = data.at("signal");
  }
  if (summary.counts.complete == 0) return summary;

  const Trial best_trial = best();
  summary.best = best_trial;
  if (study_.objectives.size() > 1) summary.pareto = front();
  const StoredResult chosen = chosen_result();
  summary.result = chosen.number;
  summary.default_result = result_ ? default_result() : chosen.number;
  summary.results = db_.integer("SELECT count(*) FROM results WHERE study_id = ?", id_);
  summary.final_evaluation = chosen.final_evaluation;
  summary.final_fit = chosen.final_fit;
  if (chosen.final_evaluation) {
    summary.test = chosen.final_evaluation->ensemble.test;
    summary.interval = chosen.final_evaluation->ensemble.interval;
    if (!summary.test.empty()) summary.interval_metric = study_.objective().name;
    return summary;
  }
  if (chosen.final_fit && chosen.has_model()) {
    summary.test = chosen.final_fit->test;
  } else if (sqlite::Statement test =
                 db_.query("SELECT test FROM studies WHERE id = ? AND test_trial = ?", id_,
                           best_trial.number);
             test.step()) {
    summary.test = engine::metrics_from_json(Json::parse(test.text(0)));
  }
  const ModelDiagnostics diagnostics = model_diagnostics().value_or(ModelDiagnostics());
  if (diagnostics.subject == summary.final_model() && diagnostics.score) {
    summary.interval_metric = diagnostics.score->name;
    summary.interval = diagnostics.interval;
  }
  return summary;
}

std::vector<Trial> StudyReader::trials(const TrialFilter& filter) const {
  std::optional<std::string> state;
  if (filter.state) state = to_text(*filter.state);
  const bool minimises = study_.objective().direction == engine::Direction::kMinimise;
  const char* best_first = minimises ? "score, trial" : "score DESC, trial";
  sqlite::Statement rows = db_.query(
      fmt::format("{} AND (?2 IS NULL OR state = ?2) {} ORDER BY {} LIMIT ?3", kSelectTrials,
                  filter.top ? "AND state = 'complete'" : "", filter.top ? best_first : "trial"),
      id_, state, filter.top.value_or(-1));
  std::vector<Trial> found;
  while (rows.step()) found.push_back(read_trial(rows));
  return found;
}

void StudyReader::for_each_trial(const std::function<void(const StoredTrial&)>& visit) const {
  sqlite::Statement rows = db_.query(fmt::format("{} ORDER BY trial", kSelectTrials), id_);
  while (rows.step()) visit({read_fields(rows), rows.view(7), rows.view(8)});
}

TrialTable StudyReader::table() const {
  TrialTableBuilder builder;
  for_each_trial([&](const StoredTrial& trial) { builder.add(trial); });
  return std::move(builder).finish();
}

std::vector<Trial> StudyReader::front() const {
  TrialTableBuilder builder;
  for_each_trial([&](const StoredTrial& one) { builder.add({one.fields, "{}", one.metrics}); });
  const TrialTable all = std::move(builder).finish();
  std::vector<Trial> found;
  for (const size_t row : all.pareto_rows(all.rows_in(TrialState::kComplete), study_.objectives)) {
    found.push_back(trial(all.number(row)));
  }
  return found;
}

std::vector<Trial> StudyReader::ancestors(const Trial& trial) const {
  std::vector<Trial> line{trial};
  while (line.back().parent.value_or(INT64_MAX) < line.back().number) {
    line.push_back(this->trial(line.back().parent.value_or(0)));
  }
  return {line.rbegin(), line.rend() - 1};
}

std::string StudyReader::device_of(int64_t trial) const {
  sqlite::Statement row = db_.query(
      "SELECT device FROM trial_rows JOIN runs ON runs.id = run_id "
      "WHERE trial_rows.study_id = ? AND trial = ?",
      id_, trial);
  return row.step() ? row.text(0) : "";
}

std::optional<ModelDiagnostics> StudyReader::model_diagnostics() const {
  const StoredResult chosen = chosen_result();
  sqlite::Statement row =
      chosen.has_model()
          ? db_.query("SELECT appraisal FROM results WHERE study_id = ? AND result = ?", id_,
                      chosen.number)
          : db_.query("SELECT report FROM appraisals WHERE study_id = ?", id_);
  if (!row.step() || row.is_null(0)) return std::nullopt;
  return ModelDiagnostics::from_json(Json::parse(row.view(0)));
}

std::vector<engine::Curve> StudyReader::curves(int64_t trial) const {
  sqlite::Statement rows = db_.query(
      "SELECT metric, series FROM curve_rows WHERE study_id = ? AND trial = ? ORDER BY rowid", id_,
      trial);
  std::vector<engine::Curve> found;
  while (rows.step()) {
    found.push_back({rows.text(0), Json::parse(rows.text(1)).get<std::vector<double>>()});
  }
  return found;
}

bool StudyReader::has_model(int64_t trial) const {
  return db_.query("SELECT 1 FROM models WHERE study_id = ? AND trial = ?", id_, trial).step();
}

std::vector<RowFold> StudyReader::row_folds() const {
  sqlite::Statement parts =
      db_.query("SELECT folds FROM row_folds WHERE study_id = ? ORDER BY part", id_);
  std::vector<RowFold> rows;
  while (parts.step()) {
    const sqlite::Blob bytes = parts.blob(0);
    for (size_t at = 0; at + RowFold::kStoredBytes <= bytes.size(); at += RowFold::kStoredBytes) {
      const int byte = bytes[at + sizeof(uint64_t)];
      RowFold& row = rows.emplace_back(RowFold{.fold = byte > INT8_MAX ? byte - 256 : byte});
      std::memcpy(&row.fingerprint, &bytes[at], sizeof(uint64_t));
    }
  }
  return rows;
}

Trial StudyReader::trial(int64_t number) const {
  sqlite::Statement row = db_.query(fmt::format("{} AND trial = ?2", kSelectTrials), id_, number);
  if (row.step()) return read_trial(row);
  const int64_t count = db_.integer("SELECT count(*) FROM trial_rows WHERE study_id = ?", id_);
  refuse("study {} has no trial {}. It has {}, numbered from 0.", quote(study_.name), number,
         counted(count, "trial"));
}

Trial StudyReader::best() const {
  std::vector<Trial> top = trials({.top = 1});
  if (top.empty()) refuse("study {} has no complete trial.", quote(study_.name));
  return std::move(top.front());
}

std::unique_ptr<engine::Model> StudyReader::model(int64_t trial) const {
  sqlite::Statement row =
      db_.query("SELECT model FROM models WHERE study_id = ? AND trial = ?", id_, trial);
  if (row.step()) {
    return engine::deserialise(read_all_parts(db_, {"models", id_, std::to_string(trial)}, row));
  }
  refuse("trial {} has no stored model. Its state is {}, and search.keep_models counts the best.",
         trial, to_text(this->trial(trial).state));
}

std::unique_ptr<engine::Model> StudyReader::final_model() const {
  const StoredResult chosen = chosen_result();
  if (!chosen.has_model()) return model(best().number);
  sqlite::Statement row =
      db_.query("SELECT model FROM results WHERE study_id = ? AND result = ?", id_, chosen.number);
  row.step();
  return engine::deserialise(
      read_all_parts(db_, {"results", id_, std::to_string(chosen.number)}, row));
}

std::vector<StoredResult> StudyReader::results() const {
  const Json definition = Json::parse(study_.definition);
  sqlite::Statement rows =
      db_.query("SELECT result, kind, report FROM results WHERE study_id = ? ORDER BY result", id_);
  std::vector<StoredResult> found;
  while (rows.step()) {
    found.push_back(
        StoredResult::read(rows.integer(0), rows.view(1), Json::parse(rows.view(2)), definition));
  }
  return found;
}

int64_t StudyReader::default_result() const {
  constexpr double kSameMinimum = 0.01;  // in units of negative log likelihood
  std::vector<StoredResult> candidates = results();
  const bool asks_for_ensemble = Json::parse(study_.definition).contains("final");
  std::erase_if(candidates, [&](const StoredResult& result) {
    if (!result.final_fit) {
      return !asks_for_ensemble && result.budget < static_cast<double>(progress().counts.total());
    }
    return result.final_fit->depends_on_all_trials() &&
           std::abs(trial(result.final_fit->trial).score.value_or(0) - best().score.value_or(0)) >
               kSameMinimum;
  });
  const StoredResult* largest = largest_result(candidates);
  return largest == nullptr ? StoredResult::kBestTrial : largest->number;
}

StoredResult StudyReader::chosen_result() const {
  const int64_t number = result_ ? *result_ : default_result();
  if (number == StoredResult::kBestTrial) return {};
  std::vector<StoredResult> all = results();
  const auto found = std::ranges::find(all, number, &StoredResult::number);
  if (found == all.end()) {
    refuse("study {} has no result {}. It has {}; `lockstep results` lists them.",
           quote(study_.name), number, with_commas(all.size()));
  }
  return std::move(*found);
}

Json results_json(const StudyReader& reader) {
  const int64_t default_number = reader.default_result();
  Json json = Json::array();
  for (const StoredResult& result : reader.results()) {
    Json& entry = json.emplace_back(Json{{"result", result.number},
                                         {"default", result.number == default_number},
                                         {"description", result.description()},
                                         {"budget", result.budget}});
    if (result.final_evaluation) entry["final"] = result.final_evaluation->json();
    if (result.final_fit) entry["final"] = result.final_fit->json();
  }
  return json;
}

}  // namespace lockstep::results
