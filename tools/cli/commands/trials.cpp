// This file implements `trials`, which filters, sorts and groups a study's trials.
#include "results/store/database/database.hpp"
#include "studies/queries/trial_query.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::cli {
namespace {

// `texts` has each row's JSON.
void print_trials_json(const Names& texts, std::span<const size_t> rows) {
  fmt::print("[");
  for (const size_t& row : rows) fmt::print("{}{}", &row == rows.data() ? "" : ",", texts[row]);
  fmt::print("]\n");
}

Table listed(const results::StudyRecord& study, const results::TrialTable& all,
             const studies::TrialQuery& query, const Arguments& arguments) {
  if (!query.groups.empty()) return studies::group_trials(study, all, query);
  const std::vector<size_t> rows = studies::select_trials(study, all, query);
  if (!arguments.columns.empty()) {
    return studies::chosen_columns(all.table, arguments.columns, rows);
  }
  if (arguments.csv) return all.table.select(rows);
  return studies::chosen_columns(all.table, studies::default_columns(study, all, rows, query.sort),
                                 rows);
}

}  // namespace

int trials(const Arguments& arguments) {
  if (arguments.csv && arguments.json) refuse("--csv and --json: choose one.");
  studies::TrialQuery query{.conditions = arguments.conditions,
                            .pareto = arguments.pareto,
                            .groups = arguments.groups,
                            .sort = arguments.sort,
                            .top = arguments.top};
  if (arguments.state) query.state = results::trial_state_named(*arguments.state);
  results::sqlite::Connection db = results::open_for_reading(arguments.database);
  const results::StudyReader reader(db, arguments.study);

  if (arguments.json && query.groups.empty() && arguments.columns.empty()) {
    results::TrialTableBuilder builder;
    Names texts;
    reader.for_each_trial([&](const results::StoredTrial& trial) {
      builder.add(trial);
      texts.push_back(trial.json());
    });
    db.end_snapshot();
    print_trials_json(texts,
                      studies::select_trials(reader.study(), std::move(builder).finish(), query));
    return kSuccess;
  }
  const results::TrialTable all = reader.table();
  db.end_snapshot();
  const Table shown = listed(reader.study(), all, query, arguments);
  if (arguments.json || arguments.csv) {
    arguments.json ? write_json_rows(shown, stdout) : write_csv(shown, stdout);
  } else if (shown.rows() > 0) {
    print_trials(all, shown);
  } else {
    print_note(fmt::format("No trial matches. The study has {}.", counted(all.rows(), "trial")));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
