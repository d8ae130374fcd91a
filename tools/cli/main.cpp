#include "tools/cli/commands/commands.hpp"

int main(int argc, char** argv) { return lockstep::cli::run_command_line(argc, argv); }
