#include "studies/start.hpp"

#include "base/system/parallel.hpp"
#include "studies/config/study_file.hpp"
#include "studies/device_choice.hpp"
#include "studies/run/background.hpp"

namespace lockstep {

// Opening a GPU takes long, so the events are read meanwhile, unless they are so few that the study
// may not need it. The device opens on this thread, since CUDA selects a GPU for each thread.
Start start_study(Node root, const std::string& default_name, const Resumption& earlier,
                  DeviceChoice choice, Profile& profile, const Warn& warn) {
  constexpr std::chrono::milliseconds kQuickRead{20};
  limit_host_threads(choice.threads);
  earlier.set_edition(root);
  choice = earlier.device_for(choice);
  Start started;
  Background reader(profile, Phase::kReading);
  reader.post([&] { started.study = read_study(root, default_name, warn); });
  const bool is_automatic = choice.name == "auto";
  if (!is_automatic || !reader.ends_within(kQuickRead)) started.device = open_device(choice, warn);
  reader.wait();
  if (is_automatic && is_sooner_on_cpu(started.study, host_threads())) {
    choice.name = "cpu";
    started.device.reset();
  }
  if (!started.device) started.device = open_device(choice, warn);
  return started;
}

}  // namespace lockstep
