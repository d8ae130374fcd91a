// This file implements `run`, in one process or on MPI ranks.
#include "tools/cli/commands/run.hpp"

#include <nlohmann/json.hpp>

#include "base/system/host_memory.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/distributed/launcher.hpp"
#include "studies/distributed/worker.hpp"
#include "studies/distributed/worker_pool.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

const Stopwatch kSinceLaunch;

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

}  // namespace

Stopwatch launch_clock() { return kSinceLaunch; }

int run_and_summarise(studies::Study study, std::unique_ptr<kernels::Device> device,
                      const Arguments& arguments, studies::Profile& profile,
                      std::optional<Stopwatch> clock, studies::distributed::WorkerPool* workers) {
  profile.counts_kernels = arguments.profile;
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
    print_summary(summary, arguments.json);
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
  const std::unique_ptr<studies::distributed::Transport> job =
      arguments.no_mpi ? nullptr : studies::distributed::join_job();
  const std::string name = std::filesystem::path(arguments.study_file).stem();
  const auto read_file = [&] {
    return studies::with_overrides(studies::read_yaml_file(arguments.study_file),
                                   arguments.overrides);
  };
  const auto start = [&](Node root, const studies::ResumeState& earlier, const Warn& warn) {
    const engine::DeviceChoice device = earlier.device_for(arguments.device);
    return studies::start_study(
        std::move(root), name, earlier,
        job ? studies::distributed::device_for(job->rank_info(), device) : device, profile, warn);
  };
  if (job && job->rank_info().rank > 0) {
    ignore_interrupts();
    studies::distributed::serve(*job, [&](const studies::ResumeState& earlier) {
      return start(read_file(), earlier, [](const std::string& /*warning*/) {});
    });
    return kSuccess;
  }
  std::optional<studies::distributed::WorkerPool> workers;
  if (job) workers.emplace(*job, arguments.splits_events);
  Node root = read_file();
  const studies::ResumeState earlier = studies::ResumeState::of(arguments.database, root, name);
  if (workers) workers->start(earlier);
  auto [device, study] = start(std::move(root), earlier, print_warning);
  if (workers) {
    print_note(fmt::format("{} ranks share the {}.", workers->ranks(),
                           arguments.splits_events ? "events" : "trials"));
  }
  return run_and_summarise(std::move(study), std::move(device), arguments, profile, {},
                           workers ? &*workers : nullptr);
}

}  // namespace lockstep::cli
