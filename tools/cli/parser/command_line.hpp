// Parses the command line, and has the kinds of option that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {

constexpr int64_t kMaxGenerated = 100000000;
constexpr const char* kDataHelp = "A data file, FILE.root:TREE, or - for standard input";

class CommandLine {
 public:
  CommandLine();

  int execute(int argc, char** argv);

 private:
  using Action = int (*)(const Arguments&);

  // declare_searches.cpp
  void declare_tune();
  void declare_study_commands();
  void add_running(CLI::App& to);
  // declare_queries.cpp
  void declare_queries();
  void declare_trials();
  void declare_analyses();
  // declare_tools.cpp
  void declare_model_commands();
  void declare_convert();
  void declare_tools();

  CLI::App& command(const std::string& name, const std::string& help, Action action);
  CLI::App& query(const std::string& name, const std::string& help, Action action);
  void add_overrides(CLI::App& to, const std::string& help);
  void add_device(CLI::App& to);
  void add_output(CLI::App& to);
  CLI::Option* add_result(CLI::App& to);
  // --result or --trial, and what it takes to train one again.
  void add_model_choice(CLI::App& to);

  // A list may be given with commas, or by repeating the flag. Those in brackets are an
  // expression's.
  static CLI::Option* add_list(CLI::App& to, const std::string& name, Names& values,
                               const std::string& help);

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

  CLI::App app_{"Hyperparameter search that trains thousands of small models at once.", "lockstep"};
  Arguments arguments_;
  Names names_;
  std::string shell_;  // of `completion`
  std::map<const CLI::App*, Action> actions_;
};

}  // namespace lockstep::cli
