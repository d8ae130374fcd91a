#include <nlohmann/json.hpp>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "studies/background.hpp"
#include "studies/file/study_file.hpp"
#include "studies/forecast.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/interrupt.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/profile_report.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/summary.hpp"

namespace lockstep::cli {
namespace {

const Stopwatch kSinceLaunch;
constexpr std::chrono::milliseconds kQuickRead{20};

struct Start {
  Study study;
  std::unique_ptr<kernels::Device> device;
};

// Opening a GPU takes long, so the events are read meanwhile, unless they are so few that the
// study may not need it. The device stays on this thread, as CUDA's choice of GPU holds for one
// thread.
Start start(const Arguments& arguments, Profile& profile) {
  Start started;
  Background reader(profile, Phase::kReading);
  reader.post([&] {
    started.study = load_study(arguments.study_file, arguments.overrides, print_warning);
  });
  DeviceChoice choice = arguments.device;
  const bool is_automatic = choice.name == "auto";
  if (!is_automatic || !reader.ends_within(kQuickRead)) {
    started.device = open_device(choice, print_warning);
  }
  reader.wait();
  if (is_automatic && is_sooner_on_cpu(started.study, host_threads())) {
    choice.name = "cpu";
    started.device.reset();
  }
  if (!started.device) started.device = open_device(choice, print_warning);
  return started;
}

StudySummary run_with_progress(Study study, kernels::Device& device, const std::string& database,
                               Profile& profile) {
  ProgressDisplay display(study);
  return run_study(std::move(study), device, database,
                   {.interrupt = catch_interrupts(),
                    .warn = [&](const std::string& message) { display.warn(message); },
                    .report = [&](const RunProgress& progress) { display.report(progress); },
                    .profile = profile});
}

}  // namespace

int run(const Arguments& arguments) {
  Profile profile(kSinceLaunch);
  limit_host_threads(arguments.device.threads);
  auto [study, device] = start(arguments, profile);
  const StudySummary summary =
      run_with_progress(std::move(study), *device, arguments.database, profile);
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
