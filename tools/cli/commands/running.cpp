#include "tools/cli/commands/run.hpp"

#include <nlohmann/json.hpp>

#include "base/system/memory.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/profile.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

const Stopwatch kSinceLaunch;

StudySummary run_with_progress(Study study, kernels::Device& device, const std::string& database,
                               Profile& profile, std::optional<Stopwatch> clock,
                               cluster::Crew* crew) {
  ProgressDisplay display(study);
  return run_study(std::move(study), device, database,
                   {.interrupt = catch_interrupts(),
                    .warn = [&](const std::string& message) { display.warn(message); },
                    .report = [&](const RunProgress& progress) { display.report(progress); },
                    .profile = profile,
                    .clock = clock,
                    .crew = crew});
}

}  // namespace

Stopwatch launch_clock() { return kSinceLaunch; }

int run_to_the_end(Study study, std::unique_ptr<kernels::Device> device, const Arguments& arguments,
                   Profile& profile, std::optional<Stopwatch> clock, cluster::Crew* crew) {
  profile.counts_kernels = arguments.profile;
  const StudySummary summary =
      run_with_progress(std::move(study), *device, arguments.database, profile, clock, crew);
  const MemoryPeaks peaks{.host = peak_host_memory(), .device = device->peak_memory()};
  profile.enter(Phase::kFinishing);
  device.reset();
  profile.enter(Phase::kFinishing);  // which counts the time up to here

  if (arguments.json && arguments.profile) {
    Json json = summary.json();
    json["profile"] = profile_json(profile, peaks);
    print_json(json);
  } else {
    print_summary(summary, arguments.json);
  }
  if (arguments.profile) print_profile(profile, peaks);
  if (summary.ending == to_text(Ending::kInterrupted)) {
    print_remark("Interrupted. Run the same command to resume.");
    return kInterrupted;
  }
  if (summary.ending == to_text(Ending::kExhausted)) {
    print_remark(fmt::format("Stopped after {}: space exhausted.",
                             counted(summary.counts.total(), "trial")));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
