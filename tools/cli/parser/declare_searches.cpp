// This file declares the flags of `tune`, `run` and `check`.
#include <cmath>

#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {
namespace {

struct KeyFlagSpec {
  const char *flag, *type, *key, *help;
};

// Each of these flags of `tune` sets a key of the study. A plural type, such as COLS, is a list.
constexpr KeyFlagSpec kKeyFlags[] = {
    {"--target", "COLS", "data.target", "The column to predict"},
    {"--task", "TASK", "data.task", "classification or regression (default: from the target)"},
    {"--model", "FAMILY", "model", "mlp, or bnn for a Bayesian network (default: mlp)"},
    {"--signal", "NAME", "data.signal",
     "The positive class (default: one called signal, 1, true or yes, else the lighter one)"},
    {"--weight", "COL", "data.weight", "The column of event weights"},
    {"--features", "COLS", "data.features",
     "The input columns or expressions (default: all but identifiers and free text)"},
    {"--cut", "EXPR", "data.cut", "Use only the rows of which this is true"},
    {"--encoding", "NAME", "data.encoding", kEncodingHelp},
    {"--labels", "FILE", "data.labels", "The targets of a pfile or a NumPy file"},
    {"--ignore", "COLS", "data.ignore", "Columns that are not inputs"},
    {"--spectators", "COLS", "data.spectators", "Columns that only the report plots"},
    {"--independent-of", "COL", "data.independent_of",
     "Make the background's scores independent of this column, such as a mass"},
    {"--parameters", "COLS", "data.parameters",
     "Train one classifier over these parameters of the signal, such as its mass"},
    {"--categorical", "COLS", "data.categorical", "Columns whose numbers are categories"},
    {"--types", "COL=TYPES", "data.types",
     "Types in place of the inferred ones, as in zip=category,'day=date dmy'"},
    {"--objective", "METRICS", "objective", "What to optimise (default: from the target)"},
    {"--quantile", "LEVEL", "regression.quantile",
     "Predict this quantile of the target, such as 0.9"},
    {"--test", "FRACTION|FILE", "data.test",
     "The test events (default: 0.2); 0 trains on every row"},
    {"--group", "COL", "data.split.group", "Keep rows with equal values here in one sample"},
    {"--time", "COL", "data.split.time", "Score on later rows than are trained on"},
    {"--event-number", "COL", "data.split.event_number",
     "An event's fold is this number modulo the folds"},
    {"--folds", "N", "data.split.folds", "Cross-validation folds (default: 5)"},
    {"--ensemble", "N", "final.ensemble",
     "The most networks in the final model (default: 20 a fold)"},
    {"--seed", "N", "seed", "Default: 0"},
    {"--split-seed", "N", "data.split.seed", "The seed of the split alone (default: --seed)"}};

}  // namespace

void CommandLine::add_run_options(CLI::App& to) {
  add_value(to, "--db", "FILE", arguments_.database, "The database (default: lockstep.db)");
  add_device(to);
  to.add_flag("--all", arguments_.shows_all, kAllHelp);
  to.add_flag("--profile", arguments_.profile, "Show where the time and the memory went");
  to.add_flag("--no-mpi", arguments_.no_mpi,
              "Run by itself, though mpirun or srun started several");
}

void CommandLine::declare_tune() {
  CLI::App& app = command("tune", "Find the best model for a table, without a study file", tune);
  app.add_option("data", arguments_.data_file, kDataHelp)->required();
  for (const auto& [flag, type, key, help] : kKeyFlags) {
    KeyFlag& given = arguments_.key_flags[flag] = {key};
    if (std::string_view(type).ends_with('S')) {
      add_list(app, flag, type, given.values, help);
    } else {
      const auto take = [&given](const std::string& value) { given.values = {value}; };
      app.add_option_function<std::string>(flag, take, help)->type_name(type);
    }
  }
  const auto read_seconds = [this](const std::string& text) {
    const double seconds = parse_number(text).value_or(0);
    if (!(seconds > 0) || !std::isfinite(seconds)) {
      refuse("--seconds: expected a number above 0, but found {}.", quote(text));
    }
    arguments_.seconds = seconds;
  };
  app.add_option_function<std::string>("--seconds", read_seconds,
                                       "The time for the whole command (default: 30)")
      ->type_name("S");
  add_integer(app, "--trials", arguments_.trial_budget, {1, kMaxGenerated},
              "Search this many, however long it takes");
  add_value(app, "--for", "NAME", arguments_.consumer, "Search only what this program can load")
      ->check(CLI::IsMember({"tmva"}));
  add_value(app, "--write-study", "FILE", arguments_.output, "Write the equivalent study file");
  app.add_flag("--dry-run", arguments_.dry_run, "Show the study, and train nothing");
  add_overrides(app, "Change a key of that study, as in --set search.method=pbt");
  add_run_options(app);
}

void CommandLine::declare_study_commands() {
  const auto declare = [&](const char* name, const char* help, Action action) -> CLI::App& {
    CLI::App& added = command(name, help, action);
    added.add_option("study", arguments_.study_file, "A study file (YAML)")->required();
    add_overrides(added, "Change a key, as in --set search.trials=32; null removes it");
    add_encoding(added);
    return added;
  };
  CLI::App& run_command = declare("run", "Run a study, or resume it", run);
  add_run_options(run_command);
  run_command.add_flag("--split-events", arguments_.splits_events,
                       "Under MPI, share each fit's events among the ranks instead of the trials");
  declare("check", "Validate a study, and describe its events and space", check);
}

}  // namespace lockstep::cli
