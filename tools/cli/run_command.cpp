#include "studies/cluster/crew.hpp"
#include "studies/cluster/job.hpp"
#include "studies/cluster/worker.hpp"
#include "studies/file/study_file.hpp"
#include "tools/cli/interrupt.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/running.hpp"

namespace lockstep::cli {

int run(const Arguments& arguments) {
  Profile profile(launch_clock());
  const std::unique_ptr<cluster::Transport> job =
      arguments.is_alone ? nullptr : cluster::join_job();
  const auto start = [&](const Warn& warn) {
    return start_study([&] { return load_study(arguments.study_file, arguments.overrides, warn); },
                       job ? cluster::device_for(job->place(), arguments.device) : arguments.device,
                       profile, warn);
  };
  if (job && job->place().rank > 0) {
    leave_interrupts_to_others();
    cluster::serve(*job, [&] { return start([](const std::string& /*said by rank 0*/) {}); });
    return kSuccess;
  }
  std::optional<cluster::Crew> crew;
  if (job) crew.emplace(*job, arguments.splits_events);
  auto [device, study] = start(print_warning);
  if (crew) {
    print_remark(fmt::format("{} ranks share the {}.", crew->ranks(),
                             arguments.splits_events ? "events" : "trials"));
  }
  return run_to_the_end(std::move(study), std::move(device), arguments, profile, {},
                        crew ? &*crew : nullptr);
}

}  // namespace lockstep::cli
