#include "results/exports/optuna.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace lockstep::results {
namespace {

// Optuna has kept these tables since its version 3.2. Its dashboard needs all of them to exist.
constexpr const char* kOptunaSchema = R"sql(
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
INSERT INTO alembic_version VALUES ('v3.2.0.a');
CREATE TABLE version_info (
  version_info_id INTEGER PRIMARY KEY CHECK (version_info_id = 1), schema_version INTEGER,
  library_version VARCHAR(256));
INSERT INTO version_info VALUES (1, 12, '3.2.0');
CREATE TABLE studies (study_id INTEGER PRIMARY KEY, study_name VARCHAR(512) NOT NULL);
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE TABLE study_directions (
  study_direction_id INTEGER PRIMARY KEY, direction VARCHAR(8) NOT NULL,
  study_id INTEGER NOT NULL REFERENCES studies, objective INTEGER NOT NULL,
  UNIQUE (study_id, objective));
CREATE TABLE study_user_attributes (
  study_user_attribute_id INTEGER PRIMARY KEY, study_id INTEGER REFERENCES studies,
  key VARCHAR(512), value_json TEXT, UNIQUE (study_id, key));
CREATE TABLE study_system_attributes (
  study_system_attribute_id INTEGER PRIMARY KEY, study_id INTEGER REFERENCES studies,
  key VARCHAR(512), value_json TEXT, UNIQUE (study_id, key));
CREATE TABLE trials (
  trial_id INTEGER PRIMARY KEY, number INTEGER, study_id INTEGER REFERENCES studies,
  state VARCHAR(8) NOT NULL, datetime_start DATETIME, datetime_complete DATETIME);
CREATE INDEX ix_trials_study_id ON trials (study_id);
CREATE TABLE trial_params (
  param_id INTEGER PRIMARY KEY, trial_id INTEGER REFERENCES trials, param_name VARCHAR(512),
  param_value FLOAT, distribution_json TEXT, UNIQUE (trial_id, param_name));
CREATE TABLE trial_values (
  trial_value_id INTEGER PRIMARY KEY, trial_id INTEGER NOT NULL REFERENCES trials,
  objective INTEGER NOT NULL, value FLOAT, value_type VARCHAR(7) NOT NULL,
  UNIQUE (trial_id, objective));
CREATE TABLE trial_intermediate_values (
  trial_intermediate_value_id INTEGER PRIMARY KEY, trial_id INTEGER NOT NULL REFERENCES trials,
  step INTEGER NOT NULL, intermediate_value FLOAT, intermediate_value_type VARCHAR(7) NOT NULL,
  UNIQUE (trial_id, step));
CREATE TABLE trial_user_attributes (
  trial_user_attribute_id INTEGER PRIMARY KEY, trial_id INTEGER REFERENCES trials,
  key VARCHAR(512), value_json TEXT, UNIQUE (trial_id, key));
CREATE TABLE trial_system_attributes (
  trial_system_attribute_id INTEGER PRIMARY KEY, trial_id INTEGER REFERENCES trials,
  key VARCHAR(512), value_json TEXT, UNIQUE (trial_id, key));
CREATE TABLE trial_heartbeats (
  trial_heartbeat_id INTEGER PRIMARY KEY, trial_id INTEGER NOT NULL UNIQUE REFERENCES trials,
  heartbeat DATETIME NOT NULL);
)sql";

// A choice in Optuna is a single value, so a list of layers becomes text.
Json choice_of(const Json& value) { return value.is_array() ? Json(dump(value)) : value; }

// A Distribution describes a domain of a study file in Optuna's terms.
class Distribution {
 public:
  explicit Distribution(const Json& domain) : is_categorical_(domain.is_array()) {
    if (is_categorical_) {
      Json choices = Json::array();
      for (const Json& value : domain) {
        indices_.emplace(dump(choices.emplace_back(choice_of(value))), indices_.size());
      }
      json_ = dump({{"name", "CategoricalDistribution"}, {"attributes", {{"choices", choices}}}});
      return;
    }
    const bool is_whole = domain.at("min").is_number_integer();
    const bool is_log = domain.value("log", false);
    const Json every = is_whole ? Json(1) : Json();
    json_ = dump({{"name", is_whole ? "IntDistribution" : "FloatDistribution"},
                  {"attributes",
                   {{"low", domain.at("min")},
                    {"high", domain.at("max")},
                    {"log", is_log},
                    {"step", is_log ? every : domain.value("step", every)}}}});
  }

  const std::string& json() const { return json_; }
  double stored(const Json& value) const {
    return is_categorical_ ? static_cast<double>(indices_.at(dump(choice_of(value))))
                           : value.get<double>();
  }

 private:
  bool is_categorical_;
  std::map<std::string, size_t> indices_;
  std::string json_;
};

std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string value_type(double value) {
  if (std::isinf(value)) return value > 0 ? "INF_POS" : "INF_NEG";
  return std::isnan(value) ? "NAN" : "FINITE";
}

class OptunaWriter {
 public:
  OptunaWriter(sqlite::Connection& db, const StudyReader& reader)
      : db_(db),
        reader_(reader),
        space_(Json::parse(reader.study().definition).value("space", Json::object())),
        started_(reader.summary().started),
        trials_(db.prepare(
            "INSERT INTO trials VALUES (?1, ?1 - 1, 1, ?2, strftime('%Y-%m-%d %H:%M:%f000', ?3), "
            "strftime('%Y-%m-%d %H:%M:%f000', ?3, printf('%f seconds', ?4)))")),
        parameters_(db.prepare("INSERT INTO trial_params VALUES (NULL, ?, ?, ?, ?)")),
        values_(db.prepare("INSERT INTO trial_values VALUES (NULL, ?, ?, ?, ?)")),
        steps_(db.prepare("INSERT INTO trial_intermediate_values VALUES (NULL, ?, ?, ?, ?)")),
        attributes_(
            db.prepare("INSERT OR IGNORE INTO trial_user_attributes VALUES (NULL, ?, ?, ?)")) {}

  void add_study() {
    const StudyRecord& study = reader_.study();
    db_.query("INSERT INTO studies VALUES (1, ?)", study.name).run();
    for (int64_t i = 0; i < std::ssize(study.objectives); ++i) {
      const bool minimises = study.objectives[i].direction == engine::Direction::kMinimise;
      db_.query("INSERT INTO study_directions VALUES (NULL, ?, 1, ?)",
                minimises ? "MINIMIZE" : "MAXIMIZE", i)
          .run();
    }
    db_.query("INSERT INTO study_system_attributes VALUES (NULL, 1, 'study:metric_names', ?)",
              dump(names_of(study.objectives)))
        .run();
    db_.query("INSERT INTO study_user_attributes VALUES (NULL, 1, 'definition', ?)",
              study.definition)
        .run();
  }

  void add_trial(const Trial& trial) {
    const int64_t id = trial.number + 1;
    const engine::Objectives& objectives = reader_.study().objectives;
    const bool has_values =
        trial.score && std::ranges::none_of(objectives, [&](const engine::MetricInfo& one) {
          return std::isnan(engine::value_of(trial.metrics, one.name));
        });
    std::string state = trial.state == TrialState::kRunning ? "RUNNING" : "FAIL";
    if (has_values && trial.state == TrialState::kComplete) state = "COMPLETE";
    if (trial.state == TrialState::kPruned) state = "PRUNED";
    trials_.with(id, state, started_, trial.seconds.value_or(0)).run();
    for (int64_t i = 0; i < std::ssize(objectives) && has_values && state != "FAIL"; ++i) {
      const double value = engine::value_of(trial.metrics, objectives[i].name);
      values_.with(id, i, if_finite(value), value_type(value)).run();
    }
    for (const auto& [name, value] : trial.config.entries()) {
      if (space_.contains(name)) add_parameter(id, name, space_.at(name), search::as_json(value));
    }
    if (objectives.size() == 1) add_curve(id, trial.number);
    attributes_.with(id, "generation", std::to_string(trial.generation)).run();
    if (trial.parent) attributes_.with(id, "parent", std::to_string(*trial.parent)).run();
    if (trial.reason) attributes_.with(id, "reason", dump(*trial.reason)).run();
    for (const auto& [name, value] : trial.metrics) attributes_.with(id, name, dump(value)).run();
  }

 private:
  // A value that the study fixes is not a parameter in Optuna.
  void add_parameter(int64_t id, const std::string& name, const Json& domain, const Json& value) {
    if (domain == value || domain.is_primitive()) return;
    if (domain.contains("layers")) {
      add_parameter(id, name + "_layers", domain.at("layers"), value.size());
      for (size_t i = 0; i < value.size(); ++i) {
        add_parameter(id, fmt::format("{}_width_{}", name, i + 1), domain.at("width"), value[i]);
      }
      return;
    }
    const Distribution& distribution = distributions_.try_emplace(name, domain).first->second;
    parameters_.with(id, name, distribution.stored(value), distribution.json()).run();
  }

  void add_curve(int64_t id, int64_t trial) {
    for (const engine::Curve& curve : reader_.curves(trial)) {
      for (int64_t i = 0;
           i < std::ssize(curve.values) && curve.metric == reader_.study().objective().name; ++i) {
        steps_.with(id, i + 1, if_finite(curve.values[i]), value_type(curve.values[i])).run();
      }
    }
  }

  sqlite::Connection& db_;
  const StudyReader& reader_;
  Json space_;
  std::string started_;
  std::map<std::string, Distribution> distributions_;
  sqlite::Statement trials_, parameters_, values_, steps_, attributes_;
};

}  // namespace

void write_optuna_database(const StudyReader& reader, const std::vector<Trial>& trials,
                           const std::filesystem::path& path) {
  sqlite::Connection db(path, true);
  db.execute("PRAGMA journal_mode = MEMORY");  // A failure then leaves no second file.
  sqlite::Transaction transaction(db);
  db.execute(kOptunaSchema);
  OptunaWriter writer(db, reader);
  writer.add_study();
  for (const Trial& trial : trials) writer.add_trial(trial);
  transaction.commit();
}

}  // namespace lockstep::results
