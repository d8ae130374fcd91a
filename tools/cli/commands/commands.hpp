// This header declares the commands, which take parsed arguments and return the exit status.
#pragma once

#include <map>
#include <optional>

#include "base/text/text.hpp"
#include "studies/inference/retrain.hpp"

namespace lockstep::cli {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;
constexpr int kPipeClosed = 141;  // A shell reports SIGPIPE as 141.

// A KeyFlag is a flag of `tune` that sets a key of the study file.
struct KeyFlag {
  std::string key;
  Names values;
};

// A command reads only the arguments that it declares to the parser.
struct Arguments {  // NOLINT(clang-analyzer-optin.performance.Padding): there is one
  bool json = false;
  bool profile = false;
  bool shows_all = false;
  std::string study_file;
  std::string database = "lockstep.db";
  std::string data_file;
  std::optional<std::string> output;
  Names overrides;  // --encoding adds one too.
  std::optional<std::string> encoding;
  engine::DeviceChoice device;
  bool no_mpi = false;
  bool splits_events = false;

  std::map<std::string, KeyFlag> key_flags;  // by flag name
  std::optional<double> seconds;
  std::optional<int64_t> trial_budget;
  bool dry_run = false;
  std::optional<std::string> consumer;

  std::optional<std::string> study;
  std::optional<int64_t> result;
  std::optional<int64_t> trial;
  std::optional<int64_t> top;
  std::optional<std::string> state;
  std::string query, format;
  Names conditions, sort, groups;
  bool pareto = false;
  bool csv = false;
  bool prints_study_file = false;
  Names databases, studies, compared_trials;
  std::optional<std::string> only;
  Names moved_data;
  bool out_of_fold = false;
  Names kept_columns, quantiles, parameters;

  std::optional<std::string> source_database, weight;
  Names columns, cuts;
  int64_t events = 10000;
  int64_t seed = 0;
  Names workloads;
  bool sweep = false;
  bool ceiling = false;
  std::optional<int64_t> networks;
  int64_t simulated_devices = 64;
  double stretch = 1;
  std::string precision = "auto";

  studies::ModelChoice model() const { return {trial, moved_data, device, encoding}; }
  // Throws InputError unless the quantiles are distinct levels.
  std::vector<double> levels() const;
};

// Parses the arguments and runs the command. It is defined in parser/command_line.cpp.
int run_command_line(int argc, char** argv);
// Parses a size such as 512M. An error calls the argument `name`.
size_t parse_memory_cap(std::string_view name, const std::string& text);

int run(const Arguments& arguments);
int tune(const Arguments& arguments);
int check(const Arguments& arguments);
int reference(const Arguments& arguments);

int list(const Arguments& arguments);
int best(const Arguments& arguments);
int results(const Arguments& arguments);
int trials(const Arguments& arguments);
int show(const Arguments& arguments);
int compare(const Arguments& arguments);
int importance(const Arguments& arguments);
int report(const Arguments& arguments);
int sql(const Arguments& arguments);

int predict(const Arguments& arguments);
int export_model(const Arguments& arguments);
int merge(const Arguments& arguments);
int convert(const Arguments& arguments);
int generate(const Arguments& arguments);
int bench(const Arguments& arguments);

}  // namespace lockstep::cli
