#include "tools/cli/commands/ranks.hpp"

#include "studies/config/yaml.hpp"
#include "studies/distributed/launcher.hpp"
#include "studies/distributed/worker.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {

Ranks::Ranks(const Arguments& arguments)
    : arguments_(arguments),
      device_(arguments.device),
      job_(arguments.no_mpi ? nullptr : studies::distributed::join_job()) {
  if (!job_) return;
  if (device_.name.find(',') != std::string::npos) {
    refuse("--device: a rank takes one device. Give auto, and one rank for each GPU.");
  }
  device_ = studies::distributed::device_for(*job_, device_);
  if (is_worker()) return;
  workers_ = std::make_unique<studies::distributed::WorkerPool>(*job_, arguments.splits_events);
}

int Ranks::serve(studies::Profile& profile) const {
  ignore_interrupts();
  studies::distributed::serve(*job_, [&](const studies::ResumeState& earlier) {
    return studies::start_study(earlier.planned_study.empty()
                                    ? read_study_file()
                                    : studies::parse_yaml(earlier.planned_study, "rank 0's study"),
                                std::filesystem::path(arguments_.study_file).stem(), earlier,
                                device(earlier), profile, [](const std::string& /*warning*/) {});
  });
  return kSuccess;
}

engine::DeviceChoice Ranks::device(const studies::ResumeState& earlier) const {
  engine::DeviceChoice choice = device_;
  if (arguments_.device.name == "auto" && earlier.device.starts_with("cpu")) choice.name = "auto";
  return choice;
}

Node Ranks::read_study_file() const {
  return studies::with_overrides(studies::read_yaml_file(arguments_.study_file),
                                 arguments_.overrides);
}

}  // namespace lockstep::cli
