// This file generates shell completion scripts from the declared commands.
#include "tools/cli/parser/command_line.hpp"

namespace lockstep::cli {
namespace {

struct Flag {
  std::string name;  // It has no leading dashes.
  std::string help;
  bool takes_value;
  std::string values;  // The allowed values, if they are listed, are separated by spaces.
};

// CLI11 shows a set of allowed values as TYPE:{a,b}.
std::string values_of(const CLI::Option& option) {
  if (option.check_lname("device")) return "auto cpu cuda";
  if (option.check_lname("state")) return "complete pruned failed running";
  if (option.check_lname("task")) return "classification regression";
  const std::string type = option.get_type_name();
  const size_t open = type.find('{');
  if (open == std::string::npos) return {};
  std::string values = type.substr(open + 1, type.rfind('}') - open - 1);
  std::ranges::replace(values, ',', ' ');
  return values;
}

std::vector<Flag> flags_of(const CLI::App& command) {
  std::vector<Flag> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_lnames().empty() || option->get_group().empty()) continue;
    flags.push_back({option->get_lnames().front(), option->get_description(),
                     option->get_items_expected_max() > 0, values_of(*option)});
  }
  return flags;
}

std::vector<const CLI::App*> commands_of(const CLI::App& program) {
  return program.get_subcommands([](const CLI::App* /*command*/) { return true; });
}

std::string bash_script(const CLI::App& program) {
  std::string names = "--help --version";
  std::string cases;
  for (const CLI::App* command : commands_of(program)) {
    const std::string& name = command->get_name();
    names += " " + name;
    std::string all;
    for (const Flag& flag : flags_of(*command)) {
      all += " --" + flag.name;
      if (flag.values.empty()) continue;
      cases += fmt::format("    '{} --{}') choices='{}' ;;\n", name, flag.name, flag.values);
    }
    cases += fmt::format("    '{} '*) [[ $word != -* ]] || choices='{}' ;;\n", name, all.substr(1));
  }
  return fmt::format(R"(_lockstep() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} choices=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac
  ((COMP_CWORD > 1)) || choices='{}'
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _lockstep lockstep
)",
                     cases, names);
}

std::string fish_quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) quoted += (c == '\'' || c == '\\' ? "\\" : "") + std::string(1, c);
  return quoted + "'";
}

std::string fish_script(const CLI::App& program) {
  std::string script;
  for (const CLI::App* command : commands_of(program)) {
    script += fmt::format("complete -c lockstep -n __fish_use_subcommand -f -a {} -d {}\n",
                          command->get_name(), fish_quoted(command->get_description()));
    for (const Flag& flag : flags_of(*command)) {
      script += fmt::format(
          "complete -c lockstep -n '__fish_seen_subcommand_from {}' -l {}{}{} -d {}\n",
          command->get_name(), flag.name, flag.takes_value ? " -r" : "",
          flag.values.empty() ? "" : " -f -a " + fish_quoted(flag.values), fish_quoted(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const CLI::App& program, const std::string& shell) {
  if (shell == "fish") return fish_script(program);
  const char* zsh_prefix =
      "(( $+functions[compdef] )) || { autoload -U compinit && compinit }\n"
      "autoload -U bashcompinit && bashcompinit\n";
  return (shell == "zsh" ? zsh_prefix : "") + bash_script(program);
}

}  // namespace lockstep::cli
