// This file implements `list`, `best`, `results`, `sql` and `report`.
#include <nlohmann/json.hpp>

#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/queries/report.hpp"
#include "studies/queries/study_summary.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {
namespace {

Json cell_json(const results::sqlite::Cell& cell) {
  return std::visit(
      []<class T>(const T& value) -> Json {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else if constexpr (std::is_same_v<T, results::sqlite::Blob>) {
          return "<" + counted(value.size(), "byte") + ">";
        } else {
          return value;
        }
      },
      cell);
}

// Returns an empty string if the metrics lack the objective.
std::string objective_text(const results::StudySummary& summary, const engine::Metrics& metrics) {
  const std::string& objective = summary.study.objective().name;
  return find_named(metrics, objective) == nullptr ? ""
                                                   : summary.score_format().of(objective, metrics);
}

// A JSON object cannot hold one name twice.
Names distinct_names(const results::sqlite::Statement& statement) {
  Names names;
  for (int i = 0; i < statement.columns(); ++i) {
    std::string name = statement.name(i);
    while (contains(names, name)) name += fmt::format(":{}", i);
    names.push_back(name);
  }
  return names;
}

}  // namespace

int list(const Arguments& arguments) {
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  std::vector<results::StudySummary> summaries;
  for (const std::string& name : results::study_names(db)) {
    summaries.push_back(results::StudyReader(db, name).summary());
  }
  db.end_snapshot();
  if (arguments.json) {
    Json all = Json::array();
    for (const results::StudySummary& summary : summaries) all.push_back(summary.json());
    print_json(all);
    return kSuccess;
  }
  std::vector<Names> rows{{"study", "complete", "pruned", "failed", "objective", "validation",
                           "test", "time", "last run"}};
  for (const results::StudySummary& summary : summaries) {
    const std::string& objective = summary.study.objective().name;
    rows.push_back(
        {summary.study.name, with_commas(summary.counts.complete),
         with_commas(summary.counts.pruned), with_commas(summary.counts.failed), objective,
         summary.best ? summary.score_format().of(objective, summary.final_metrics()) : "",
         objective_text(summary, summary.test), format_duration(summary.seconds), summary.started});
  }
  print_columns(rows);
  return kSuccess;
}

int best(const Arguments& arguments) {
  if (arguments.pareto) return trials(arguments);
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const results::StudyReader reader(db, arguments.study, arguments.result);
  const results::Trial trial = arguments.trial ? reader.trial(*arguments.trial) : reader.best();
  if (!arguments.prints_study_file) {
    const results::StudySummary summary = studies::full_summary(reader);
    db.end_snapshot();
    print_summary(summary, arguments.json, arguments.shows_all);
    return kSuccess;
  }
  db.end_snapshot();
  const std::string text = studies::study_file_of(reader.study(), trial);
  if (arguments.json) {
    print_json({{"trial", trial.number}, {"study_file", text}});
  } else {
    fmt::print("{}", text);
  }
  return kSuccess;
}

int results(const Arguments& arguments) {
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const results::StudyReader reader(db, arguments.study);
  const Json listed = results::results_json(reader);
  const std::string& objective = reader.study().objective().name;
  std::vector<Names> rows{{"result", "", "validation " + objective, "test", ""}};
  for (const results::StoredResult& result : reader.results()) {
    const results::StudySummary summary = reader.with_result(result.number).summary();
    rows.push_back({std::to_string(result.number), result.description(),
                    objective_text(summary, summary.final_metrics()),
                    objective_text(summary, summary.test),
                    result.number == summary.default_result ? "default" : ""});
  }
  db.end_snapshot();
  if (arguments.json) {
    print_json(listed);
  } else if (listed.empty()) {
    print_note(
        fmt::format("Study {} has no ensemble or final fit. Its best trial is its final model.",
                    quote(reader.study().name)));
  } else {
    print_columns(std::move(rows));
  }
  return kSuccess;
}

int sql(const Arguments& arguments) {
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  results::sqlite::Statement statement = db.prepare(arguments.query);
  const Names names = distinct_names(statement);
  Json objects = Json::array();
  std::vector<Names> rows{names};
  while (statement.step()) {
    Json object;
    for (int i = 0; i < statement.columns(); ++i) object[names[i]] = cell_json(statement.cell(i));
    if (arguments.json) {
      objects.push_back(std::move(object));
      continue;
    }
    rows.emplace_back();
    for (const Json& cell : object) rows.back().push_back(format_value(cell));
  }
  db.end_snapshot();
  if (arguments.json) {
    print_json(objects);
  } else {
    print_columns(std::move(rows));
  }
  return kSuccess;
}

int report(const Arguments& arguments) {
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const results::StudyReader reader(db, arguments.study, arguments.result);
  const std::string page = studies::report_of(reader);
  db.end_snapshot();
  const std::string path = arguments.output.value_or("report.html");
  protect_events(path, "report", studies::files_of(reader.study()));
  save_text(path, page);
  print_written(arguments.json, {{"file", path}, {"study", reader.study().name}},
                fmt::format("the report of {} to {}", quote(reader.study().name), path));
  return kSuccess;
}

}  // namespace lockstep::cli
