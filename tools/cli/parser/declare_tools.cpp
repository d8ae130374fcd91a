// The arguments of the commands that write files or measure speed.
#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {
namespace {

constexpr const char* kReadingHelp = "How to read it, as in --set data.header=true";

}  // namespace

void CommandLine::declare_model_commands() {
  CLI::App& predicting = query("predict", "Apply a stored model to a data file", predict);
  predicting.get_option("--db")->required()->description("The database");
  predicting.add_option("file", arguments_.data_file, kDataHelp)->required();
  add_model_choice(predicting);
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
  exporting.add_option("-o,--output", arguments_.output, "The file")->type_name("FILE")->required();
  add_model_choice(exporting);
}

void CommandLine::declare_convert() {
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

void CommandLine::declare_tools() {
  CLI::App& generating =
      command("generate", "Write toy events, or events like a model's or a column's", generate);
  CLI::Option* stored = generating
                            .add_option("db,--db", arguments_.source_database,
                                        "Draw from this database's fit or mixture")
                            ->type_name("FILE");
  generating.add_option("--study", arguments_.study, "The study (default: the one that ran last)")
      ->type_name("NAME")
      ->needs(stored);
  add_model_choice(generating);
  generating.get_option("--trial")->needs(stored);
  generating.get_option("--result")->needs(stored);
  generating.get_option("--data")->needs(stored);
  CLI::Option* file = generating
                          .add_option("--from", arguments_.data_file,
                                      "Draw from the distributions of this file's columns")
                          ->type_name("FILE")
                          ->excludes(stored);
  file->needs(add_list(generating, "--column", arguments_.columns, "Those columns, each by itself")
                  ->type_name("COLS")
                  ->needs(file));
  generating.add_option("--weight", arguments_.weight, "The column of their weights")
      ->type_name("COL")
      ->needs(file);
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
  command("completion", "Print the script that completes commands and flags in a shell", nullptr)
      .add_option("shell", shell_, "bash, zsh or fish")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
}

}  // namespace lockstep::cli
