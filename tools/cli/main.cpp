// The command line: its commands and their arguments.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>

#include "base/byte_size.hpp"
#include "base/version.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/exit_status.hpp"

namespace lockstep::cli {
namespace {

constexpr int64_t kMaxThreads = 4096;
constexpr int64_t kMaxGenerated = 100000000;
constexpr const char* kDataHelp = "A data file, FILE.root:TREE, or - for standard input";
constexpr const char* kReadingHelp = "How to read it, as in --set data.header=true";

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "lockstep " + version());
    app_.add_flag("--json", arguments_.json)->group("");
    app_.require_subcommand(0, 1);
    declare_tune();
    declare_study_commands();
    declare_queries();
    declare_convert();
    declare_tools();
  }

  int execute(int argc, char** argv) {
    if (argc > 1 && argv[1][0] != '-' && !contains(names_, argv[1])) {
      refuse("there is no command {}. {}", quote(argv[1]), suggest(argv[1], names_));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const bool has_command = argc > 1 && contains(names_, argv[1]);
      refuse("{}\nSee: lockstep {}--help", error.what(),
             has_command ? std::string(argv[1]) + " " : "");
    }
    for (const auto& [command, action] : actions_) {
      if (command->parsed()) return action(arguments_);
    }
    fmt::print(stderr, "{}", app_.help());
    return kBadInput;
  }

 private:
  using Action = int (*)(const Arguments&);

  CLI::App& command(const std::string& name, const std::string& help, Action action) {
    names_.push_back(name);
    CLI::App* added = app_.add_subcommand(name, help);
    added->add_flag("--json", arguments_.json, "Print JSON alone");
    actions_[added] = action;
    return *added;
  }

  // CLI11's own conversion reads 010 as octal, and refuses 1e5.
  template <class T>
  static CLI::Option* add_integer(CLI::App& to, const std::string& name, T& value,
                                  std::pair<int64_t, int64_t> limits, const std::string& help) {
    const auto read = [&value, name, limits](const CLI::results_t& texts) {
      const std::string& text = texts.at(0);
      const int64_t number = parse_integer(text).value_or(-1);
      if (number < limits.first || number > limits.second) {
        refuse("{}: expected a whole number from {} to {}, but found {}.",
               name.substr(name.find('-')), limits.first, with_commas(limits.second), quote(text));
      }
      value = number;
      return true;
    };
    return to.add_option(name, CLI::callback_t(read), help)->type_name("N");
  }

  void add_overrides(CLI::App& to, const std::string& help) {
    to.add_option("--set", arguments_.overrides, help)
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  void add_device(CLI::App& to) {
    to.add_option("--device", arguments_.device.name,
                  "auto (default), cpu, cuda, cuda:N, or cpu:avx512|avx2|baseline");
    add_integer(to, "--threads", arguments_.device.threads, {1, kMaxThreads},
                "CPU threads (default: all)");
    const auto read_cap = [this](const std::string& text) {
      const std::optional<size_t> bytes = parse_byte_size(text);
      if (!bytes) {
        refuse("--device-memory: expected a size above 0, such as 512M or 1.5GiB, but found {}.",
               quote(text));
      }
      arguments_.device.memory_cap = *bytes;
    };
    to.add_option_function<std::string>("--device-memory", read_cap,
                                        "The most to use on the device, such as 512M or 2G")
        ->type_name("SIZE");
  }

  void add_output(CLI::App& to) {
    to.add_option("-o,--output", arguments_.output, "Write CSV here, or a tree if it ends in .root")
        ->type_name("FILE");
  }

  CLI::App& study_command(const std::string& name, const std::string& help, Action action) {
    CLI::App& added = command(name, help, action);
    added.add_option("study", arguments_.study_file, "A study file (YAML)")->required();
    add_overrides(added, "Change a key, as in --set search.trials=32; null removes it");
    return added;
  }

  CLI::App& query(const std::string& name, const std::string& help, Action action) {
    CLI::App& added = command(name, help, action);
    added.add_option("db,--db", arguments_.database, "The database (default: lockstep.db)");
    if (action == list || action == sql) return added;
    added.add_option("--study", arguments_.study, "The study (default: the one that ran last)")
        ->type_name("NAME");
    return added;
  }

  void add_running(CLI::App& to) {
    to.add_option("--db", arguments_.database, "The database (default: lockstep.db)")
        ->type_name("FILE");
    add_device(to);
    to.add_flag("--profile", arguments_.profile, "Show where the time and the memory went");
  }

  // A list may be given with commas, or by repeating the flag. Those in brackets are an
  // expression's.
  static CLI::Option* add_list(CLI::App& to, const std::string& name, Names& values,
                               const std::string& help) {
    const auto split = [&values](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        int depth = 0;
        values.emplace_back();
        for (const char c : text) {
          depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
          if (c == ',' && depth <= 0) {
            values.emplace_back();
          } else {
            values.back() += c;
          }
        }
      }
      for (std::string& value : values) value = std::string(trim(value));
      std::erase(values, "");
      return true;
    };
    return to.add_option(name, CLI::callback_t(split), help)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void declare_tune() {
    CLI::App& tuning =
        command("tune", "Find the best model for a table, without a study file", tune);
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
    wish("--signal", "NAME", "data.signal", "Of two classes (default: the second by name)");
    wish("--weight", "COL", "data.weight", "The column of event weights");
    wish("--features", "COLS", "data.features",
         "The input columns or expressions (default: all others)");
    wish("--cut", "EXPR", "data.cut", "Use only the rows of which this is true");
    wish("--labels", "FILE", "data.labels", "The targets of a pfile or a NumPy file");
    wish("--ignore", "COLS", "data.ignore", "Columns that are not inputs");
    wish("--categorical", "COLS", "data.categorical", "Columns whose numbers are categories");
    wish("--objective", "METRICS", "objective",
         "What to optimise (default: auc, log_loss or rmse)");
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

  void declare_study_commands() {
    add_running(study_command("run", "Run a study, or resume it", run));
    study_command("check", "Validate a study, and describe its events and space", check);
  }

  void declare_queries() {
    query("list", "List a database's studies", list);
    query("best", "Show a study's best trial and its test score", best);

    CLI::App& listing = query("trials", "List a study's trials", trials);
    add_integer(listing, "--top", arguments_.top, {1, INT32_MAX}, "Only the N best, best first");
    listing.add_option("--state", arguments_.state,
                       "Only complete, pruned, failed or running ones");
    listing.add_flag("--pareto", arguments_.pareto,
                     "Only those that no other beats in every objective");

    CLI::App& showing = query("show", "Show one trial with its learning curves", show);
    add_integer(showing, "number,--trial", arguments_.trial, {0, INT32_MAX},
                "The trial (default: the best)");

    CLI::App& asking = query("sql", "Run a read-only query on the views trials and curves", sql);
    asking.get_option("--db")->required()->description("The database");
    asking.add_option("query", arguments_.query, "One SELECT statement")->required();

    CLI::App& predicting = query("predict", "Apply a stored model to a data file", predict);
    predicting.get_option("--db")->required()->description("The database");
    predicting.add_option("data", arguments_.data_file, kDataHelp)->required();
    add_integer(predicting, "--trial", arguments_.trial, {0, INT32_MAX},
                "That trial's model (default: the final model)");
    predicting.add_flag("--out-of-fold", arguments_.out_of_fold,
                        "Predict a training event only with networks that never saw it");
    add_list(predicting, "--keep", arguments_.kept_columns, "Copy these columns to the output")
        ->type_name("COLS");
    add_list(predicting, "--quantiles", arguments_.quantiles,
             "Of a Bayesian model, such as 0.05,0.95")
        ->type_name("LEVELS");
    add_output(predicting);
    add_overrides(predicting, kReadingHelp);

    CLI::App& exporting =
        query("export", "Write a model or the trials for another program", export_model);
    exporting
        .add_option("--format", arguments_.format,
                    "Networks as onnx, cpp or tmva; draws as stan-csv; trials as optuna or csv")
        ->type_name("NAME")
        ->check(CLI::IsMember({"onnx", "cpp", "tmva", "stan-csv", "optuna", "csv"}))
        ->required();
    exporting.add_option("-o,--output", arguments_.output, "The file")
        ->type_name("FILE")
        ->required();
    add_integer(exporting, "--trial", arguments_.trial, {0, INT32_MAX},
                "That trial's model (default: the final model)");
  }

  void declare_convert() {
    CLI::App& converting =
        command("convert", "Write a data file's table as CSV, JSON or a ROOT tree", convert);
    converting.add_option("data", arguments_.data_file, kDataHelp)->required();
    add_list(converting, "--column", arguments_.columns,
             "These columns or expressions (default: all)")
        ->type_name("COLS");
    converting.add_option("--cut", arguments_.cuts, "Only the rows of which this is true")
        ->type_name("EXPR")
        ->allow_extra_args(false);
    add_output(converting);
    add_overrides(converting, kReadingHelp);
  }

  void declare_tools() {
    CLI::App& generating =
        command("generate", "Write toy events, or events like a model's or a column's", generate);
    CLI::Option* stored = generating
                              .add_option("db,--db", arguments_.source_database,
                                          "Draw from this database's fit or mixture")
                              ->type_name("FILE");
    generating
        .add_option("--study", arguments_.study, "The study (default: the one that ran last)")
        ->type_name("NAME")
        ->needs(stored);
    add_integer(generating, "--trial", arguments_.trial, {0, INT32_MAX},
                "That trial's model (default: the final model)")
        ->needs(stored);
    CLI::Option* file = generating
                            .add_option("--from", arguments_.data_file,
                                        "Draw from the distributions of this file's columns")
                            ->type_name("FILE")
                            ->excludes(stored);
    file->needs(
        add_list(generating, "--column", arguments_.columns, "Those columns, each by itself")
            ->type_name("COLS")
            ->needs(file));
    generating.add_option("--weight", arguments_.weight, "The column of their weights")
        ->type_name("COL")
        ->needs(file);
    add_device(generating);
    add_integer(generating, "--events", arguments_.events, {1, kMaxGenerated},
                "How many (default: 10000)");
    add_integer(generating, "--seed", arguments_.seed, {0, INT64_MAX}, "Default: 0");
    add_output(generating);

    CLI::App& timing = command("bench", "Measure training speed", bench);
    CLI::Option* names = timing.add_option(
        "workloads", arguments_.workloads,
        "uniform, mixed, realistic, online-small, online-atlas, "
        "single, tandem, proben1, hmc-many, hmc-few, likelihood or gmm (default: the quick ones)");
    CLI::Option* networks =
        add_integer(timing, "--networks", arguments_.networks, {1, 1 << 20},
                    "The networks, chains, fits or restarts (default: the workload's own)");
    CLI::Option* sweep =
        timing.add_flag("--sweep", arguments_.sweep,
                        "Sweep width, population or events (default: all), or likelihood or gmm");
    CLI::Option* ceiling =
        timing.add_flag("--ceiling", arguments_.ceiling, "Measure the CPU's peak arithmetic")
            ->excludes(names, networks, sweep);
    timing.add_option("--read", arguments_.data_file, "Measure the reading of this data file")
        ->type_name("FILE")
        ->excludes(names, networks, sweep, ceiling);
    timing.add_option("--precision", arguments_.precision, "Default: auto")
        ->check(CLI::IsMember({"auto", "mixed", "float32"}));
    add_device(timing);

    command("reference", "Print every key of a study file", reference);
  }

  CLI::App app_{"Hyperparameter search that trains thousands of small models at once.", "lockstep"};
  Arguments arguments_;
  Names names_;
  std::map<const CLI::App*, Action> actions_;
};

}  // namespace
}  // namespace lockstep::cli

int main(int argc, char** argv) {
  using namespace lockstep::cli;
  return exit_status_of([&] { return CommandLine().execute(argc, argv); });
}
