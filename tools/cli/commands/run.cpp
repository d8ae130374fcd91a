#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/distributed/job.hpp"
#include "studies/distributed/worker.hpp"
#include "studies/distributed/worker_pool.hpp"
#include "tools/cli/commands/run.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {

int run(const Arguments& arguments) {
  Profile profile(launch_clock());
  const std::unique_ptr<cluster::Transport> job =
      arguments.is_alone ? nullptr : cluster::join_job();
  const std::string name = std::filesystem::path(arguments.study_file).stem();
  const auto read_file = [&] {
    return with_overrides(read_yaml_file(arguments.study_file), arguments.overrides);
  };
  const auto start = [&](Node root, const Resumption& earlier, const Warn& warn) {
    const DeviceChoice device = earlier.device_for(arguments.device);
    return start_study(std::move(root), name, earlier,
                       job ? cluster::device_for(job->place(), device) : device, profile, warn);
  };
  if (job && job->place().rank > 0) {
    leave_interrupts_to_others();
    cluster::serve(*job, [&](const Resumption& earlier) {
      return start(read_file(), earlier, [](const std::string& /*said by rank 0*/) {});
    });
    return kSuccess;
  }
  std::optional<cluster::Crew> crew;
  if (job) crew.emplace(*job, arguments.splits_events);
  Node root = read_file();
  const Resumption earlier = Resumption::of(arguments.database, root, name);
  if (crew) crew->start(earlier);
  auto [device, study] = start(std::move(root), earlier, print_warning);
  if (crew) {
    print_remark(fmt::format("{} ranks share the {}.", crew->ranks(),
                             arguments.splits_events ? "events" : "trials"));
  }
  return run_to_the_end(std::move(study), std::move(device), arguments, profile, {},
                        crew ? &*crew : nullptr);
}

}  // namespace lockstep::cli
