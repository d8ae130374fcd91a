// The commands that show what a database holds.
#include <nlohmann/json.hpp>

#include "results/database.hpp"
#include "results/reader.hpp"
#include "studies/findings.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/summary.hpp"

namespace lockstep::cli {
namespace {

template <class Item>
void print_json_list(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(item.json());
  print_json(list);
}

Json cell_json(const sqlite::Cell& cell) {
  return std::visit(
      []<class T>(const T& value) -> Json {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else if constexpr (std::is_same_v<T, sqlite::Blob>) {
          return "<" + counted(value.size(), "byte") + ">";
        } else {
          return value;
        }
      },
      cell);
}

// A JSON object cannot hold one name twice.
Names distinct_names(const sqlite::Statement& statement) {
  Names names;
  for (int i = 0; i < statement.columns(); ++i) {
    std::string name = statement.name(i);
    while (contains(names, name)) name += fmt::format(":{}", i);
    names.push_back(name);
  }
  return names;
}

void print_curves(const std::vector<Curve>& curves) {
  if (curves.empty() || curves[0].values.empty()) return;
  std::vector<Names> rows{{"step"}};
  for (size_t step = 1; step <= curves[0].values.size(); ++step) {
    rows.push_back({std::to_string(step)});
  }
  for (const Curve& curve : curves) {
    rows[0].push_back(curve.metric);
    for (size_t i = 0; i < curve.values.size(); ++i) {
      rows.at(i + 1).push_back(figure(curve.values[i]));
    }
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

}  // namespace

int list(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  std::vector<StudySummary> summaries;
  for (const std::string& name : study_names(db)) {
    summaries.push_back(StudyReader(db, name).summary());
  }
  if (arguments.json) {
    print_json_list(summaries);
    return kSuccess;
  }
  std::vector<Names> rows{{"study", "complete", "pruned", "failed", "objective", "validation",
                           "test", "time", "last run"}};
  for (const StudySummary& summary : summaries) {
    const std::string& objective = summary.study.objective().name;
    rows.push_back(
        {summary.study.name, with_commas(summary.counts.complete),
         with_commas(summary.counts.pruned), with_commas(summary.counts.failed), objective,
         summary.best ? figure(value_of(summary.best->metrics, objective)) : "",
         find_named(summary.test, objective) == nullptr ? ""
                                                        : figure(value_of(summary.test, objective)),
         duration(summary.seconds), summary.started});
  }
  print_columns(rows);
  return kSuccess;
}

int best(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study);
  reader.best();  // refuses a study without one
  print_summary(summary_with_findings(reader), arguments.json);
  return kSuccess;
}

int trials(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study);
  TrialFilter filter{.top = arguments.top, .pareto = arguments.pareto};
  if (arguments.state) filter.state = trial_state_named(*arguments.state);
  const std::vector<Trial> found = reader.trials(filter);
  if (arguments.json) {
    print_json_list(found);
    return kSuccess;
  }
  print_trials(reader.study(), found);
  return kSuccess;
}

int show(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study);
  const Trial trial = arguments.trial ? reader.trial(*arguments.trial) : reader.best();
  const std::vector<Curve> curves = reader.curves(trial.number);
  if (arguments.json) {
    Json json = trial.json();
    json["curves"] = Json::object();
    for (const Curve& curve : curves) json["curves"][curve.metric] = curve.values;
    print_json(json);
    return kSuccess;
  }
  fmt::print("Trial {} of {}, generation {}{}: {}{}{}\n", trial.number, quote(reader.study().name),
             trial.generation, trial.parent ? fmt::format(", from trial {}", *trial.parent) : "",
             to_text(trial.state), trial.seconds ? " after " + duration(*trial.seconds) : "",
             trial.reason ? "; " + visible(*trial.reason) : "");
  print_trial(reader.study(), trial, {});
  print_curves(curves);
  return kSuccess;
}

int sql(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  sqlite::Statement statement = db.prepare(arguments.query);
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
    for (const Json& cell : object) rows.back().push_back(plain(cell));
  }
  if (arguments.json) {
    print_json(objects);
  } else {
    print_columns(std::move(rows));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
