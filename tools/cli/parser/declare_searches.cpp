// The arguments of the commands that search.
#include <cmath>

#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {

void CommandLine::add_running(CLI::App& to) {
  to.add_option("--db", arguments_.database, "The database (default: lockstep.db)")
      ->type_name("FILE");
  add_device(to);
  to.add_flag("--profile", arguments_.profile, "Show where the time and the memory went");
  to.add_flag("--no-mpi", arguments_.is_alone,
              "Run by itself, though mpirun or srun started several");
}

void CommandLine::declare_tune() {
  CLI::App& tuning = command("tune", "Find the best model for a table, without a study file", tune);
  tuning.add_option("data", arguments_.data_file, kDataHelp)->required();
  const auto wish = [&](const std::string& flag, const std::string& type, const char* key,
                        const char* help) {
    KeyFlag& given = arguments_.wishes[flag] = {key};
    const auto take = [&given](const std::string& value) { given.values = {value}; };
    (type.ends_with('S') ? add_list(tuning, flag, given.values, help)
                         : tuning.add_option_function<std::string>(flag, take, help))
        ->type_name(type);
  };
  wish("--target", "COLS", "data.target", "The column to predict");
  wish("--task", "TASK", "data.task", "classification or regression (default: from the target)");
  wish("--signal", "NAME", "data.signal",
       "Of two classes (default: one called signal, 1, true or yes, else the one of less weight)");
  wish("--weight", "COL", "data.weight", "The column of event weights");
  wish("--features", "COLS", "data.features",
       "The input columns or expressions (default: all others but identifiers)");
  wish("--cut", "EXPR", "data.cut", "Use only the rows of which this is true");
  wish("--labels", "FILE", "data.labels", "The targets of a pfile or a NumPy file");
  wish("--ignore", "COLS", "data.ignore", "Columns that are not inputs");
  wish("--spectators", "COLS", "data.spectators", "Columns that only the report plots");
  wish("--categorical", "COLS", "data.categorical", "Columns whose numbers are categories");
  wish("--objective", "METRICS", "objective", "What to optimise (default: auc, log_loss or rmse)");
  wish("--test", "SHARE|FILE", "data.test",
       "The test events (default: 0.2); 0 trains on every row");
  wish("--group", "COL", "data.split.group", "Keep rows with equal values here in one sample");
  wish("--time", "COL", "data.split.time", "Score on later rows than are trained on");
  wish("--folds", "N", "data.split.folds", "Of the cross-validation (default: 5)");
  wish("--ensemble", "N", "final.ensemble", "The most networks in the final model (default: 50)");
  wish("--seed", "N", "seed", "Default: 0");
  const auto read_seconds = [this](const std::string& text) {
    const double seconds = parse_number(text).value_or(0);
    if (!(seconds > 0) || !std::isfinite(seconds)) {
      refuse("--seconds: expected a number above 0, but found {}.", quote(text));
    }
    arguments_.seconds = seconds;
  };
  tuning
      .add_option_function<std::string>("--seconds", read_seconds,
                                        "The time for the whole command (default: 30)")
      ->type_name("S");
  add_integer(tuning, "--trials", arguments_.trial_budget, {1, kMaxGenerated},
              "Search this many, however long it takes");
  tuning.add_option("--for", arguments_.consumer, "Search only what this program can load")
      ->type_name("NAME")
      ->check(CLI::IsMember({"tmva"}));
  tuning.add_option("--write-study", arguments_.output, "Write the equivalent study file")
      ->type_name("FILE");
  tuning.add_flag("--dry-run", arguments_.dry_run, "Show the study, and train nothing");
  add_overrides(tuning, "Change a key of that study, as in --set search.method=pbt");
  add_running(tuning);
}

void CommandLine::declare_study_commands() {
  const auto declare = [&](const char* name, const char* help, Action action) -> CLI::App& {
    CLI::App& added = command(name, help, action);
    added.add_option("study", arguments_.study_file, "A study file (YAML)")->required();
    add_overrides(added, "Change a key, as in --set search.trials=32; null removes it");
    return added;
  };
  CLI::App& running = declare("run", "Run a study, or resume it", run);
  add_running(running);
  running.add_flag("--split-events", arguments_.splits_events,
                   "Under MPI, share each fit's events among the ranks instead of the trials");
  declare("check", "Validate a study, and describe its events and space", check);
}

}  // namespace lockstep::cli
