// Shell completion, written from the declared commands.
#pragma once

#include <CLI/CLI.hpp>

namespace lockstep::cli {

// For "bash", "zsh" or "fish". It completes commands, flags, listed values, and else files.
std::string completion_script(const CLI::App& program, const std::string& shell);

}  // namespace lockstep::cli
