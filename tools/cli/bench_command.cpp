#include <nlohmann/json.hpp>

#include "tools/bench/bench.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"

namespace lockstep::cli {

int bench(const Arguments& arguments) {
  const Names known = names_of(workloads());
  for (const std::string& name : arguments.workloads) {
    if (!contains(known, name)) {
      refuse("there is no workload {}. {}", quote(name), suggest(name, known));
    }
  }
  const std::unique_ptr<kernels::Device> device = open_device(arguments.device, print_warning);
  const Events events = benchmark_events();
  for (const std::string& name : arguments.workloads.empty() ? known : arguments.workloads) {
    const BenchResult result = run_workload(*find_named(workloads(), name), events, *device,
                                            arguments.precision, print_warning);
    if (arguments.json) {
      print_json({{"workload", name},
                  {"device", result.device},
                  {"networks", result.networks},
                  {"s", result.seconds},
                  {"first_s", result.first_seconds},
                  {"gcups", result.gcups},
                  {"log_loss", result.log_loss}});
    } else {
      fmt::print("{:<8} {:>8.1f} GCUPS  {}, {:.3g} s an epoch, on {}\n", name, result.gcups,
                 counted(result.networks, "network"), result.seconds, result.device);
    }
    std::fflush(stdout);
  }
  return kSuccess;
}

}  // namespace lockstep::cli
