#include "tools/cli/parser/command_line.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/text/byte_size.hpp"
#include "base/version.hpp"
#include "io/text_file.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

// Removes the backticks that have kept a list from being split at a name's comma.
std::string name_in(std::string_view item) {
  const bool is_quoted = item.starts_with('`') && item.find('`', 1) == item.size() - 1 &&
                         item.find(',') != std::string_view::npos;
  return std::string(is_quoted ? item.substr(1, item.size() - 2) : item);
}

int report_error(const std::string& message, int status) {
  print_note("error: " + message);
  return status;
}

int report_output_error(int error) {
  if (error == EPIPE) return kPipeClosed;  // The reader, such as `head`, has had enough.
  return report_error(fmt::format("cannot write to standard output: {}.", std::strerror(error)),
                      kFailure);
}

// Runs the program. An exception, or a failure to write the output, becomes a message and a status.
int exit_status_of(const std::function<int()>& program) {
  install_signal_handlers();
  try {
    const int status = program();
    const bool is_written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return is_written ? status : report_output_error(errno);
  } catch (const InputError& error) {
    return report_error(error.what(), kBadInput);
  } catch (const Json::exception& error) {  // Only the database supplies JSON.
    return report_error(
        fmt::format("a record in the database is damaged: {}. Restore it from a copy.",
                    error.what()),
        kBadInput);
  } catch (const std::bad_alloc&) {
    return report_error("out of memory. Allow more, or use fewer events or smaller models.",
                        kFailure);
  } catch (const std::system_error& error) {
    return std::ferror(stdout) != 0 || error.code() == std::errc::broken_pipe
               ? report_output_error(error.code().value())
               : report_error(error.what(), kFailure);
  } catch (const std::exception& error) {
    return report_error(error.what(), kFailure);
  }
}

std::string describe_program() {
  std::string text = fmt::format("lockstep {}\nCompiler: {}\nBuild:    {}", version(),
                                 compiler_version(), build_options());
  for (const std::string& device : engine::describe_devices()) text += "\nDevice:   " + device;
  return text;
}

}  // namespace

size_t parse_memory_cap(std::string_view name, const std::string& text) {
  if (const std::optional<size_t> bytes = parse_byte_size(text)) return *bytes;
  refuse("{}: expected a size above 0, such as 512M or 1.5GiB, but found {}.", name, quote(text));
}

int run_command_line(int argc, char** argv) {
  return exit_status_of([&] { return CommandLine().execute(argc, argv); });
}

CommandLine::CommandLine() {
  app_.set_version_flag("--version", describe_program,
                        "Show the version, the build and the devices");
  app_.add_flag("--json", arguments_.json)->group("");
  app_.require_subcommand(0, 1);
  declare_tune();
  declare_study_commands();
  declare_queries();
  declare_analyses();
  declare_model_commands();
  declare_convert();
  declare_tools();
}

int CommandLine::execute(int argc, char** argv) {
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
  if (!shell_.empty()) {
    fmt::print("{}", completion_script(app_, shell_));
    return kSuccess;
  }
  if (const std::optional<std::string>& name = arguments_.encoding) {
    if (const auto error = io::encoding_name_error(*name)) refuse("--encoding: {}", *error);
    arguments_.overrides.push_back("data.encoding=" + dump(*name));
  }
  for (const auto& [command, action] : actions_) {
    if (command->parsed()) return action(arguments_);
  }
  fmt::print(stderr, "{}", app_.help());
  return kBadInput;
}

CLI::App& CommandLine::command(const std::string& name, const std::string& help, Action action) {
  names_.push_back(name);
  CLI::App* added = app_.add_subcommand(name, help);
  added->add_flag("--json", arguments_.json, "Print JSON alone");
  actions_[added] = action;
  return *added;
}

CLI::App& CommandLine::query(const std::string& name, const std::string& help, Action action) {
  CLI::App& added = command(name, help, action);
  added.add_option("db,--db", arguments_.database, "The database (default: lockstep.db)");
  if (action == list || action == sql) return added;
  add_value(added, "--study", "NAME", arguments_.study,
            "The study (default: the one that ran last)");
  return added;
}

void CommandLine::add_overrides(CLI::App& to, const std::string& help) {
  add_repeated(to, "--set", "KEY=VALUE", arguments_.overrides, help);
}

CLI::Option* CommandLine::add_encoding(CLI::App& to) {
  return add_value(to, "--encoding", "NAME", arguments_.encoding, kEncodingHelp);
}

void CommandLine::add_device(CLI::App& to) {
  constexpr int64_t kMaxThreads = 4096;
  to.add_option("--device", arguments_.device.name,
                "auto (default), cpu, cuda, cuda:N, cuda:all, a list such as cuda:0,1, or "
                "cpu:avx512|avx2|baseline");
  add_integer(to, "--threads", arguments_.device.threads, {1, kMaxThreads},
              "CPU threads (default: all)");
  const auto read_cap = [this](const std::string& text) {
    arguments_.device.memory_cap = parse_memory_cap("--device-memory", text);
  };
  to.add_option_function<std::string>("--device-memory", read_cap,
                                      "The most to use on the device, such as 512M or 2G")
      ->type_name("SIZE");
}

void CommandLine::add_output(CLI::App& to) {
  add_value(to, "-o,--output", "FILE", arguments_.output,
            "Write CSV here, or Parquet or a tree if it ends in .parquet or .root");
}

CLI::Option* CommandLine::add_list(CLI::App& to, const std::string& name, const std::string& type,
                                   Names& values, const std::string& help) {
  const auto split = [&values](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      int depth = 0;
      bool is_in_name = false;
      values.emplace_back();
      for (const char c : text) {
        is_in_name ^= c == '`';
        depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
        if (c == ',' && depth <= 0 && !is_in_name) {
          values.emplace_back();
        } else {
          values.back() += c;
        }
      }
    }
    for (std::string& value : values) value = name_in(trim(value));
    std::erase(values, "");
    return true;
  };
  return to.add_option(name, CLI::callback_t(split), help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::Option* CommandLine::add_result(CLI::App& to) {
  return add_integer(to, "--result", arguments_.result, {1, INT32_MAX},
                     "That one of `lockstep results` (default: the one with the largest budget)");
}

void CommandLine::add_model_choice(CLI::App& to) {
  add_integer(to, "--trial", arguments_.trial, {0, INT32_MAX},
              "That trial's model, trained again if it was not kept (default: the final model)")
      ->excludes(add_result(to));
  add_repeated(to, "--data", "PATH", arguments_.moved_data,
               "Where the study's events are now: their folder, or each file");
  add_encoding(to);
  add_device(to);
}

}  // namespace lockstep::cli
