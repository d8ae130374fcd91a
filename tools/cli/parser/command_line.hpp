// CommandLine declares every command's flags to CLI11, parses the arguments and runs the command.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {

constexpr int64_t kMaxGenerated = 100000000;
constexpr const char* kDataHelp = "A data file, FILE.root:TREE, or - for standard input";
constexpr const char* kAllHelp = "Show the fixed settings and every metric too";
constexpr const char* kEncodingHelp = "The text's encoding, such as windows-1252 (default: UTF-8)";

// Returns the script that completes commands, flags, listed values and otherwise files in `shell`,
// which is "bash", "zsh" or "fish".
std::string completion_script(const CLI::App& program, const std::string& shell);

class CommandLine {
 public:
  CommandLine();

  int execute(int argc, char** argv);

 private:
  using Action = int (*)(const Arguments&);

  // These are defined in declare_searches.cpp.
  void declare_tune();
  void declare_study_commands();
  void add_run_options(CLI::App& to);
  // These are defined in declare_queries.cpp.
  void declare_queries();
  void declare_trials();
  void declare_analyses();
  // These are defined in declare_tools.cpp.
  void declare_model_commands();
  void declare_convert();
  void declare_tools();

  CLI::App& command(const std::string& name, const std::string& help, Action action);
  CLI::App& query(const std::string& name, const std::string& help, Action action);
  void add_overrides(CLI::App& to, const std::string& help);
  CLI::Option* add_encoding(CLI::App& to);
  void add_device(CLI::App& to);
  void add_output(CLI::App& to);
  CLI::Option* add_result(CLI::App& to);
  // Adds --result and --trial, and the flags for training a trial again.
  void add_model_choice(CLI::App& to);

  // `type` is the value's name in the help, such as FILE.
  template <class T>
  static CLI::Option* add_value(CLI::App& to, const char* name, const char* type, T& value,
                                const std::string& help) {
    return to.add_option(name, value, help)->type_name(type);
  }
  // Adds a flag that takes one value each time that it is given.
  static CLI::Option* add_repeated(CLI::App& to, const char* name, const char* type, Names& values,
                                   const std::string& help) {
    return add_value(to, name, type, values, help)->allow_extra_args(false);
  }
  // Adds a flag that may be repeated, and whose values are split at commas outside brackets.
  static CLI::Option* add_list(CLI::App& to, const std::string& name, const std::string& type,
                               Names& values, const std::string& help);

  // This parses the integer itself, because CLI11 reads 010 as octal and refuses 1e5.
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

  CLI::App app_{"Hyperparameter search that trains thousands of small models at once.", "lockstep"};
  Arguments arguments_;
  Names names_;
  std::string shell_;  // It is the argument of `completion`.
  std::map<const CLI::App*, Action> actions_;
};

}  // namespace lockstep::cli
