// This file implements `show`, which prints one trial with its curves and ancestors.
#include <nlohmann/json.hpp>

#include "results/store/database/database.hpp"
#include "studies/queries/study_summary.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/summary.hpp"

namespace lockstep::cli {
namespace {

void print_curves(const std::vector<engine::Curve>& curves) {
  if (curves.empty() || curves[0].values.empty()) return;
  std::vector<Names> rows{{"step"}};
  for (size_t step = 1; step <= curves[0].values.size(); ++step) {
    rows.push_back({std::to_string(step)});
  }
  for (const engine::Curve& curve : curves) {
    rows[0].push_back(curve.metric);
    for (size_t i = 0; i < curve.values.size(); ++i) {
      rows.at(i + 1).push_back(format_number(curve.values[i]));
    }
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

// Returns an entry such as "momentum 0.9 → 0.95" for each parameter that differs.
Names changes_between(const search::Config& before, const search::Config& after) {
  std::map<std::string, std::array<std::string, 2>> values;
  for (const auto& [name, value] : before.entries()) values[name][0] = search::to_text(value);
  for (const auto& [name, value] : after.entries()) values[name][1] = search::to_text(value);
  Names changes;
  for (const auto& [name, pair] : values) {
    const auto& [old_value, new_value] = pair;
    if (old_value == new_value) continue;
    changes.push_back(fmt::format("{} {} → {}", name, old_value.empty() ? "none" : old_value,
                                  new_value.empty() ? "none" : new_value));
  }
  return changes;
}

// The ancestry ends with the trial itself.
void print_ancestry(const std::vector<results::Trial>& ancestry, const std::string& objective) {
  constexpr size_t kMaxShown = 30;
  if (ancestry.size() < 2) return;
  const size_t first = ancestry.size() - std::min(ancestry.size(), kMaxShown);
  std::vector<Names> rows{{"trial", "generation", objective, "change"}};
  for (size_t i = first; i < ancestry.size(); ++i) {
    const results::Trial& trial = ancestry[i];
    rows.push_back({std::to_string(trial.number), std::to_string(trial.generation),
                    trial.score ? format_number(*trial.score) : to_text(trial.state),
                    i == 0 ? "" : join(changes_between(ancestry[i - 1].config, trial.config))});
  }
  fmt::print(
      "\nAncestry{}:\n",
      first == 0 ? "" : fmt::format(", after {} that --json gives too", counted(first, "trial")));
  print_columns(rows, "  ");
}

}  // namespace

int show(const Arguments& arguments) {
  // In `show 27`, the parser takes the number for the database.
  std::error_code absent;
  const bool is_number = !arguments.trial && parse_integer(arguments.database) &&
                         !std::filesystem::exists(arguments.database, absent);
  const std::optional<int64_t> number =
      is_number ? parse_integer(arguments.database) : arguments.trial;
  results::sqlite::Connection db =
      results::open_for_reading(is_number ? Arguments().database : arguments.database);
  const results::StudyReader reader(db, arguments.study);
  const results::Trial trial = number ? reader.trial(*number) : reader.best();
  const std::vector<engine::Curve> curves = reader.curves(trial.number);
  std::vector<results::Trial> ancestry = reader.ancestors(trial);
  db.end_snapshot();
  if (arguments.json) {
    Json json = trial.json();
    json["curves"] = Json::object();
    for (const engine::Curve& curve : curves) json["curves"][curve.metric] = curve.values;
    json["ancestors"] = Json::array();
    for (const results::Trial& ancestor : ancestry) json["ancestors"].push_back(ancestor.json());
    print_json(json);
    return kSuccess;
  }
  fmt::print("Trial {} of {}, generation {}{}: {}{}{}\n", trial.number, quote(reader.study().name),
             trial.generation, trial.parent ? fmt::format(", from trial {}", *trial.parent) : "",
             to_text(trial.state), trial.seconds ? " after " + format_duration(*trial.seconds) : "",
             trial.reason ? "; " + escape_controls(*trial.reason) : "");
  if (studies::searches_starting_values(reader.study(), results::TrialTable::of({trial}))) {
    fmt::print("It started from:\n");
  }
  print_trial(reader.study(), trial);
  ancestry.push_back(trial);
  print_ancestry(ancestry, reader.study().objective().name);
  print_curves(curves);
  return kSuccess;
}

}  // namespace lockstep::cli
