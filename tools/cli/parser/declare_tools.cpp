// This file declares the flags of the commands that write files or measure speed.
#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {

constexpr const char* kReadingHelp = "How to read it, as in --set data.header=true";

void CommandLine::declare_model_commands() {
  CLI::App& predict_command = query("predict", "Apply a stored model to a data file", predict);
  predict_command.get_option("--db")->required()->description("The database");
  predict_command.add_option("file", arguments_.data_file, kDataHelp)->required();
  add_model_choice(predict_command);
  predict_command.add_flag("--out-of-fold", arguments_.out_of_fold,
                           "Predict a training event only with networks that never saw it");
  add_list(predict_command, "--keep", "COLS", arguments_.kept_columns,
           "Copy these columns to the output");
  add_list(predict_command, "--quantiles", "LEVELS", arguments_.quantiles,
           "Add these quantiles of a regression or a Bayesian model, such as 0.05,0.95");
  add_list(predict_command, "--parameters", "NAME=VALUES", arguments_.parameters,
           "Test every row for a signal with these parameters, as in mass=500");
  add_output(predict_command);
  add_overrides(predict_command, kReadingHelp);

  CLI::App& export_command =
      query("export", "Write a model or the trials for another program", export_model);
  add_value(
      export_command, "--format", "NAME", arguments_.format,
      "Networks as onnx, cpp or tmva; draws as stan-csv; a fit's toys; trials as optuna or csv")
      ->check(CLI::IsMember({"onnx", "cpp", "tmva", "stan-csv", "toys", "optuna", "csv"}))
      ->required();
  add_value(export_command, "-o,--output", "FILE", arguments_.output, "The file")->required();
  add_list(export_command, "--quantiles", "LEVELS", arguments_.quantiles,
           "The quantiles that a regression gives (default: 0.05,0.95)");
  add_model_choice(export_command);
}

void CommandLine::declare_convert() {
  CLI::App& app =
      command("convert", "Write a data file's table as CSV, JSON or a ROOT tree", convert);
  app.add_option("data", arguments_.data_file, kDataHelp)->required();
  add_list(app, "--column", "COLS", arguments_.columns,
           "These columns or expressions (default: all)");
  add_repeated(app, "--cut", "EXPR", arguments_.cuts, "Only the rows of which this is true");
  add_output(app);
  add_overrides(app, kReadingHelp);
  add_encoding(app);
}

void CommandLine::declare_tools() {
  CLI::App& generate_command =
      command("generate", "Write toy events, or events like a model's or a column's", generate);
  CLI::Option* stored = add_value(generate_command, "db,--db", "FILE", arguments_.source_database,
                                  "Draw from this database's fit or mixture");
  add_value(generate_command, "--study", "NAME", arguments_.study,
            "The study (default: the one that ran last)")
      ->needs(stored);
  add_model_choice(generate_command);
  for (const char* flag : {"--trial", "--result", "--data"}) {
    generate_command.get_option(flag)->needs(stored);
  }
  CLI::Option* file = add_value(generate_command, "--from", "FILE", arguments_.data_file,
                                "Draw from the distributions of this file's columns")
                          ->excludes(stored);
  file->needs(add_list(generate_command, "--column", "COLS", arguments_.columns,
                       "Those columns, each by itself")
                  ->needs(file));
  add_value(generate_command, "--weight", "COL", arguments_.weight, "The column of their weights")
      ->needs(file);
  add_integer(generate_command, "--events", arguments_.events, {1, kMaxGenerated},
              "How many (default: 10000)");
  add_integer(generate_command, "--seed", arguments_.seed, {0, INT64_MAX}, "Default: 0");
  add_output(generate_command);

  CLI::App& bench_command = command("bench", "Measure training speed", bench);
  CLI::Option* names = bench_command.add_option(
      "workloads", arguments_.workloads,
      "embedded, deep, wide, wide-few, uniform, mixed, realistic, online-small, online-atlas, "
      "single, tandem, proben1, grid, hmc-many, hmc-few, hmc-deep, likelihood or gmm (default: "
      "the quick ones)");
  CLI::Option* networks =
      add_integer(bench_command, "--networks", arguments_.networks, {1, 1 << 20},
                  "The networks, chains, fits or restarts (default: the workload's own)");
  CLI::Option* sweep = bench_command.add_flag(
      "--sweep", arguments_.sweep,
      "Sweep width, population or events (default: all), or likelihood or gmm");
  CLI::Option* ceiling =
      bench_command.add_flag("--ceiling", arguments_.ceiling, "Measure the CPU's peak arithmetic")
          ->excludes(names, networks, sweep);
  CLI::Option* read = add_value(bench_command, "--read", "FILE", arguments_.data_file,
                                "Measure the reading of this data file")
                          ->excludes(names, networks, sweep, ceiling);
  add_encoding(bench_command)->needs(read);
  CLI::Option* replay = add_value(bench_command, "--replay", "DB", arguments_.source_database,
                                  "Run this study's search again on simulated devices")
                            ->excludes(names, networks, sweep, ceiling, read);
  add_integer(bench_command, "--devices", arguments_.simulated_devices, {1, 256},
              "So many of them (default: 64)")
      ->needs(replay);
  add_value(bench_command, "--stretch", "FACTOR", arguments_.stretch,
            "Make each trial take so many times as long")
      ->check(CLI::PositiveNumber)
      ->needs(replay);
  add_overrides(bench_command, "Change a key of that study, as in --set search.trials=1e5");
  bench_command.add_option("--precision", arguments_.precision, "Default: auto")
      ->check(CLI::IsMember({"auto", "mixed", "float32"}));
  add_device(bench_command);

  command("reference", "Print every key of a study file", reference);
  command("completion", "Print the script that completes commands and flags in a shell", nullptr)
      .add_option("shell", shell_, "bash, zsh or fish")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
}

}  // namespace lockstep::cli
