// This file declares the flags of the commands that query a database.
#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {

void CommandLine::declare_queries() {
  query("list", "List a database's studies", list);

  CLI::App& best_command = query("best", "Show a study's best trial and its test score", best);
  CLI::Option* as_file = best_command.add_flag("--study-file", arguments_.prints_study_file,
                                               "Print a study file that trains it again");
  add_integer(best_command, "--trial", arguments_.trial, {0, INT32_MAX},
              "That file, for another trial")
      ->needs(as_file);
  best_command.add_flag("--pareto", arguments_.pareto, "Print only the Pareto front")
      ->excludes(as_file);
  best_command.add_flag("--all", arguments_.shows_all, kAllHelp)->excludes(as_file);
  add_result(best_command)->excludes(as_file);

  query("results", "List a study's ensembles, posteriors or toys", results);

  declare_trials();

  CLI::App& show_command = query("show", "Show one trial with its curves and its ancestry", show);
  add_integer(show_command, "number,--trial", arguments_.trial, {0, INT32_MAX},
              "The trial (default: the best)");

  CLI::App& sql_command = query("sql", "Run a read-only query on the views trials and curves", sql);
  sql_command.get_option("--db")->required()->description("The database");
  sql_command.add_option("query", arguments_.query, "One SELECT statement")->required();
}

void CommandLine::declare_trials() {
  CLI::App& app = query("trials", "Filter, sort and group a study's trials", trials);
  add_repeated(app, "--where", "EXPR", arguments_.conditions,
               "Only those of which this is true, as in 'auc > 0.9 && activation == \"relu\"'");
  app.add_option("--state", arguments_.state, "Only complete, pruned, failed or running ones");
  app.add_flag("--pareto", arguments_.pareto, "Only those that no other beats in every objective");
  add_list(app, "--sort", "COLS", arguments_.sort, "Ascending, or descending as in auc:desc");
  add_integer(app, "--top", arguments_.top, {1, INT32_MAX},
              "Only the N best, or the first N of --sort");
  CLI::Option* groups =
      add_list(app, "--group", "COLS", arguments_.groups, "A row for each value, with its scores");
  add_list(app, "--column", "COLS", arguments_.columns, "Show these columns or expressions")
      ->excludes(groups);
  app.add_flag("--csv", arguments_.csv, "Print CSV");
}

void CommandLine::declare_analyses() {
  CLI::App& compare_command = command("compare", "Set studies or trials side by side", compare);
  compare_command.add_option("db,--db", arguments_.databases,
                             "The databases (default: lockstep.db)");
  add_list(compare_command, "--study", "NAMES", arguments_.studies,
           "These studies (default: all; with --trial, the one that ran last)");
  add_list(compare_command, "--trial", "TRIALS", arguments_.compared_trials,
           "Compare these trials: each a number, best, or STUDY:NUMBER");

  CLI::App& merge_command =
      command("merge", "Join databases, and studies that share a split", merge);
  merge_command.add_option("databases", arguments_.databases, "They are left as they are")
      ->required();
  add_value(merge_command, "-o,--output", "FILE", arguments_.database,
            "The database to add to, or to make")
      ->required();
  add_repeated(merge_command, "--data", "PATH", arguments_.moved_data,
               "Where the studies' events are now: their folder, or each file");
  add_device(merge_command);

  CLI::App& importance_command =
      query("importance", "Rank hyperparameters and input features", importance);
  importance_command.add_option("--only", arguments_.only, "Default: both")
      ->check(CLI::IsMember({"parameters", "features"}));
  add_integer(importance_command, "--events", arguments_.events, {2, kMaxGenerated},
              "About the most on which features are shuffled (default: 10000)");
  add_model_choice(importance_command);

  CLI::App& report_command =
      query("report", "Write a study's result and plots as one HTML file", report);
  add_value(report_command, "-o,--output", "FILE", arguments_.output, "Default: report.html");
  add_result(report_command);
}

}  // namespace lockstep::cli
