// This file implements `run`, in one process or on MPI ranks.
#include "tools/cli/commands/run.hpp"

#include <nlohmann/json.hpp>

#include "base/system/host_memory.hpp"
#include "tools/cli/commands/ranks.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

const Stopwatch kSinceLaunch;

}  // namespace

results::StudySummary run_with_progress(studies::Study study, kernels::Device& device,
                                        const std::string& database, studies::Profile& profile,
                                        std::optional<Stopwatch> clock,
                                        studies::distributed::WorkerPool* workers) {
  ProgressDisplay display(study);
  return studies::run_study(
      std::move(study), device, database,
      {.interrupt = catch_interrupts(),
       .warn = [&](const std::string& message) { display.warn(message); },
       .report = [&](const studies::RunProgress& progress) { display.report(progress); },
       .profile = profile,
       .clock = clock,
       .workers = workers});
}

Stopwatch launch_clock() { return kSinceLaunch; }

int run_and_summarise(studies::Study study, std::unique_ptr<kernels::Device> device,
                      const Arguments& arguments, studies::Profile& profile,
                      std::optional<Stopwatch> clock, studies::distributed::WorkerPool* workers) {
  profile.counts_kernels = arguments.profile;
  if (workers != nullptr) {
    print_note(fmt::format("{} ranks share the {}.", workers->ranks(),
                           arguments.splits_events ? "events" : "trials"));
  }
  const results::StudySummary summary =
      run_with_progress(std::move(study), *device, arguments.database, profile, clock, workers);
  const MemoryPeaks peaks{.host = peak_host_memory(), .device = device->peak_memory()};
  profile.enter(studies::Phase::kFinishing);
  device.reset();
  profile.enter(studies::Phase::kFinishing);  // Entering again records the time up to here.

  if (arguments.json && arguments.profile) {
    Json json = summary.json();
    json["profile"] = profile_json(profile, peaks);
    print_json(json);
  } else {
    print_summary(summary, arguments.json, arguments.shows_all);
  }
  if (arguments.profile) print_profile(profile, peaks);
  if (summary.stop_reason == to_text(search::StopReason::kInterrupted)) {
    print_note("Interrupted. Run the same command to resume.");
    return kInterrupted;
  }
  if (summary.stop_reason == to_text(search::StopReason::kExhausted)) {
    print_note(fmt::format("Stopped after {}: space exhausted.",
                           counted(summary.counts.total(), "trial")));
  }
  return kSuccess;
}

int run(const Arguments& arguments) {
  studies::Profile profile(launch_clock());
  const Ranks ranks(arguments);
  if (ranks.is_worker()) return ranks.serve(profile);
  const std::string name = std::filesystem::path(arguments.study_file).stem();
  Node root = ranks.read_study_file();
  const studies::ResumeState earlier = studies::ResumeState::of(arguments.database, root, name);
  if (ranks.workers() != nullptr) ranks.workers()->start(earlier);
  auto [device, study] = studies::start_study(std::move(root), name, earlier, ranks.device(earlier),
                                              profile, print_warning);
  return run_and_summarise(std::move(study), std::move(device), arguments, profile, {},
                           ranks.workers());
}

}  // namespace lockstep::cli
