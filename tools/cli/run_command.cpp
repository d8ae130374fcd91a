#include "studies/file/study_file.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/interrupt.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/summary.hpp"

namespace lockstep::cli {
namespace {

StudySummary run_with_progress(const Study& study, kernels::Device& device,
                               const std::string& database, const kernels::StopSignal& interrupt) {
  ProgressDisplay display(study);
  return run_study(study, device, database,
                   {.interrupt = interrupt,
                    .warn = [&](const std::string& message) { display.warn(message); },
                    .report = [&](const RunProgress& progress) { display.report(progress); }});
}

}  // namespace

int run(const Arguments& arguments) {
  const Study study = load_study(arguments.study_file, arguments.overrides, print_warning);
  const std::unique_ptr<kernels::Device> device = open_device(arguments.device, print_warning);
  const StudySummary summary =
      run_with_progress(study, *device, arguments.database, catch_interrupts());
  print_summary(summary, arguments.json);
  if (summary.ending == to_text(Ending::kInterrupted)) {
    fmt::print(stderr, "Interrupted. Run the same command to resume.\n");
    return kInterrupted;
  }
  if (summary.ending == to_text(Ending::kExhausted)) {
    fmt::print(stderr, "Stopped after {}: space exhausted.\n",
               counted(summary.counts.total(), "trial"));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
