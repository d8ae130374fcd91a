#include "base/parallel.hpp"
#include "studies/file/study_file.hpp"
#include "studies/forecast.hpp"
#include "studies/run/background.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/running.hpp"

namespace lockstep::cli {
namespace {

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

}  // namespace

int run(const Arguments& arguments) {
  Profile profile(launch_clock());
  limit_host_threads(arguments.device.threads);
  auto [study, device] = start(arguments, profile);
  return run_to_the_end(std::move(study), std::move(device), arguments, profile);
}

}  // namespace lockstep::cli
