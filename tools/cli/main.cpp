#include "tools/cli/exit_status.hpp"
#include "tools/cli/parser/command_line.hpp"

int main(int argc, char** argv) {
  using namespace lockstep::cli;
  return exit_status_of([&] { return CommandLine().execute(argc, argv); });
}
