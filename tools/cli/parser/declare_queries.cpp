// The arguments of the commands that question a database.
#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {

void CommandLine::declare_queries() {
  query("list", "List a database's studies", list);

  CLI::App& leading = query("best", "Show a study's best trial and its test score", best);
  CLI::Option* as_file = leading.add_flag("--study-file", arguments_.prints_study_file,
                                          "Print a study file that trains it again");
  add_integer(leading, "--trial", arguments_.trial, {0, INT32_MAX}, "That file, for another trial")
      ->needs(as_file);
  leading.add_flag("--pareto", arguments_.pareto, "Print only the Pareto front")->excludes(as_file);
  add_result(leading)->excludes(as_file);

  query("results", "List a study's ensembles, posteriors or toys", results);

  declare_trials();

  CLI::App& showing = query("show", "Show one trial with its curves and its ancestry", show);
  add_integer(showing, "number,--trial", arguments_.trial, {0, INT32_MAX},
              "The trial (default: the best)");

  CLI::App& asking = query("sql", "Run a read-only query on the views trials and curves", sql);
  asking.get_option("--db")->required()->description("The database");
  asking.add_option("query", arguments_.query, "One SELECT statement")->required();
}

void CommandLine::declare_trials() {
  CLI::App& listing = query("trials", "Filter, sort and group a study's trials", trials);
  listing
      .add_option("--where", arguments_.conditions,
                  "Only those of which this is true, as in 'auc > 0.9 && activation == \"relu\"'")
      ->type_name("EXPR")
      ->allow_extra_args(false);
  listing.add_option("--state", arguments_.state, "Only complete, pruned, failed or running ones");
  listing.add_flag("--pareto", arguments_.pareto,
                   "Only those that no other beats in every objective");
  add_list(listing, "--sort", arguments_.sort, "Rising, or falling as in auc:desc")
      ->type_name("COLS");
  add_integer(listing, "--top", arguments_.top, {1, INT32_MAX},
              "Only the N best, or the first N of --sort");
  CLI::Option* groups =
      add_list(listing, "--group", arguments_.groups, "A row for each value, with its scores")
          ->type_name("COLS");
  add_list(listing, "--column", arguments_.columns, "Show these columns or expressions")
      ->type_name("COLS")
      ->excludes(groups);
  listing.add_flag("--csv", arguments_.csv, "Print CSV");
}

void CommandLine::declare_analyses() {
  CLI::App& comparing = command("compare", "Set studies or trials side by side", compare);
  comparing.add_option("db,--db", arguments_.databases, "The databases (default: lockstep.db)");
  add_list(comparing, "--study", arguments_.studies,
           "These studies (default: all; with --trial, the one that ran last)")
      ->type_name("NAMES");
  add_list(comparing, "--trial", arguments_.compared_trials,
           "Compare these trials: each a number, best, or STUDY:NUMBER")
      ->type_name("TRIALS");

  CLI::App& ranking = query("importance", "Rank hyperparameters and input features", importance);
  ranking.add_option("--only", arguments_.only, "Default: both")
      ->check(CLI::IsMember({"parameters", "features"}));
  add_integer(ranking, "--events", arguments_.events, {2, kMaxGenerated},
              "About the most on which features are shuffled (default: 10000)");
  add_model_choice(ranking);

  CLI::App& reporting =
      query("report", "Write a study's result and plots as one HTML file", report);
  reporting.add_option("-o,--output", arguments_.output, "Default: report.html")->type_name("FILE");
  add_result(reporting);
}

}  // namespace lockstep::cli
