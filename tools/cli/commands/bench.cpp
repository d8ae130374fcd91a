#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"
#include "base/text/byte_size.hpp"
#include "studies/dataset/convert.hpp"
#include "tools/bench/ceiling.hpp"
#include "tools/bench/chains.hpp"
#include "tools/bench/densities.hpp"
#include "tools/bench/sweeps.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

using namespace lockstep::bench;

// A name also stands for those that go on from it: "online" for "online-small".
template <class Item>
std::vector<Item> select(const std::vector<Item>& items, const Names& names, const char* kind) {
  if (names.empty()) return items;
  std::vector<Item> chosen;
  for (const std::string& name : names) {
    const auto is_meant = [&](const Item& item) {
      return item.name == name || item.name.starts_with(name + "-");
    };
    if (std::ranges::none_of(items, is_meant)) {
      refuse("there is no {} {}. {}", kind, quote(name), suggest(name, names_of(items)));
    }
    for (const Item& item : items) {
      if (is_meant(item) && find_named(chosen, item.name) == nullptr) chosen.push_back(item);
    }
  }
  return chosen;
}

void print_row(const Arguments& arguments, const Json& row, const std::string& text) {
  fmt::print("{}\n", arguments.json ? dump(row) : text);
  std::fflush(stdout);
}

Json with_timing(Json row, const Timing& timing, const Rig& rig) {
  row.update({{"device", timing.device},
              {"parallelism", rig.device.parallelism()},
              {"networks", timing.losses.size()},
              {"s", timing.seconds},
              {"first_s", timing.first_seconds},
              {"gcups", timing.gcups()},
              {"gflops", timing.gflops()},
              {"relative_loss", timing.median_loss()}});
  return row;
}

std::string describe(const std::string& name, const Timing& timing, const char* span) {
  return fmt::format("{:<17} {:>9.2f} GCUPS  {}, {:.3g} s {}, on {}", name, timing.gcups(),
                     counted(timing.losses.size(), "network"), timing.seconds, span, timing.device);
}

// A measurement that fails costs its own line, and no other.
template <class Measure>
bool succeeds(const Measure& measure) {
  try {
    measure();
    return true;
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return false;
  }
}

void run_workload(const Arguments& arguments, const Rig& rig, const Workload& workload) {
  const size_t networks = arguments.networks.value_or(workload.networks_on(rig));
  const Timing timing = time_epochs(workload.name, workload.exercises(networks), rig);
  print_row(arguments, with_timing({{"workload", workload.name}}, timing, rig),
            describe(workload.name, timing, "an epoch"));
}

void run_chains(const Arguments& arguments, const Rig& rig, const ChainWorkload& workload) {
  const size_t usual = rig.is_cpu() ? workload.cpu_chains : workload.gpu_chains;
  const ChainTiming timing = time_chains(workload.name, arguments.networks.value_or(usual), rig);
  const double rate = timing.gradients / timing.seconds;
  print_row(arguments,
            {{"workload", workload.name},
             {"device", timing.device},
             {"parallelism", rig.device.parallelism()},
             {"chains", timing.chains},
             {"s", timing.seconds},
             {"first_s", timing.first_seconds},
             {"gradients_per_s", rate},
             {"gflops", timing.flops / timing.seconds / 1e9},
             {"acceptance", timing.acceptance},
             {"r2", timing.r2}},
            fmt::format("{:<17} {:>9} gradients/s  {}, {:.3g} s a round, on {}", workload.name,
                        with_commas(std::llround(rate)), counted(timing.chains, "chain"),
                        timing.seconds, timing.device));
}

// `row` says which it is.
void run_densities(const Arguments& arguments, const Rig& rig, const DensityWorkload& workload,
                   const std::string& name, Json row) {
  const size_t members = arguments.networks.value_or(usual_members(rig));
  const DensityTiming timing = time_densities(workload, members, rig);
  const double rate = timing.count / timing.seconds;
  row.update({{"device", timing.device},
              {"parallelism", rig.device.parallelism()},
              {"members", members},
              {"s", timing.seconds},
              {"first_s", timing.first_seconds},
              {fmt::format("{}_per_s", timing.unit), rate}});
  const bool fits = workload.components == 0;
  print_row(arguments, row,
            fmt::format("{:<17} {:>9} {}/s  {}, {:.3g} s in all, on {}", name,
                        with_commas(std::llround(rate)), fits ? "gradients" : "iterations",
                        counted(members, fits ? "fit" : "restart"), timing.seconds, timing.device));
}

void run_point(const Arguments& arguments, const Rig& rig, const Sweep& sweep, size_t size) {
  const std::string name = fmt::format("{} {}", sweep.name, size);
  const Exercise exercise = sweep.at(size, rig.scale());
  const Timing timing = time_whole(name, exercise, rig);
  const Json point{{"sweep", sweep.name},
                   {"size", size},
                   {"events", exercise.events.training},
                   {"epochs", exercise.epochs}};
  print_row(arguments, with_timing(point, timing, rig), describe(name, timing, "in all"));
}

int run_workloads(const Arguments& arguments, const Rig& rig) {
  struct Entry {
    std::string name;
    std::function<void()> run;
  };
  std::vector<Entry> entries;
  for (const Workload& workload : workloads()) {
    if (arguments.workloads.empty() && !workload.is_usual_on(rig)) continue;
    entries.push_back({workload.name, [&] { run_workload(arguments, rig, workload); }});
  }
  for (const ChainWorkload& workload : chain_workloads()) {
    entries.push_back({workload.name, [&] { run_chains(arguments, rig, workload); }});
  }
  for (const DensityWorkload& workload : density_workloads()) {
    entries.push_back(
        {workload.name, [&] {
           run_densities(arguments, rig, workload, workload.name, {{"workload", workload.name}});
         }});
  }
  int status = kSuccess;
  for (const Entry& entry : select(entries, arguments.workloads, "workload")) {
    if (!succeeds(entry.run)) status = kFailure;
  }
  return status;
}

int run_sweeps(const Arguments& arguments, const Rig& rig) {
  struct Entry {
    std::string name;
    size_t smallest, largest;
    std::function<void(size_t)> run;
    bool takes_members = false;
  };
  std::vector<Entry> entries;
  for (const Sweep& sweep : sweeps()) {
    entries.push_back({sweep.name, sweep.smallest, sweep.largest,
                       [&](size_t size) { run_point(arguments, rig, sweep, size); }});
  }
  for (const DensitySweep& sweep : density_sweeps()) {
    if (arguments.workloads.empty()) break;
    const auto run = [&](size_t size) {
      run_densities(arguments, rig, sweep.at(size), fmt::format("{} {}", sweep.name, size),
                    {{"sweep", sweep.name}, {"size", size}});
    };
    entries.push_back({sweep.name, sweep.smallest, sweep.largest, run, true});
  }
  const std::vector<Entry> chosen = select(entries, arguments.workloads, "sweep");
  for (const Entry& sweep : chosen) {
    if (!arguments.networks || sweep.takes_members) continue;
    refuse(
        "--networks: the sweep {} has its own numbers. Leave it out, or sweep likelihood or gmm.",
        sweep.name);
  }
  int status = kSuccess;
  for (const Entry& sweep : chosen) {
    for (size_t size = sweep.smallest; size <= sweep.largest; size *= 2) {
      if (!succeeds([&] { sweep.run(size); })) status = kFailure;
    }
  }
  return status;
}

int run_ceiling(const Arguments& arguments, const Rig& rig) {
  const kernels::Device& device = rig.device;
  if (!rig.is_cpu()) {
    refuse("--ceiling measures a CPU. Add --device cpu, or run tools/compare for that of {}.",
           device.name());
  }
  const double gflops = peak_gflops(device);
  print_row(arguments,
            {{"ceiling", "float32 multiply-add"},
             {"device", device.name()},
             {"parallelism", device.parallelism()},
             {"gflops", gflops}},
            fmt::format("{:.1f} GFLOP/s at most, with {} of {}", gflops,
                        counted(device.parallelism(), "thread"), device.name()));
  return kSuccess;
}

int run_reading(const Arguments& arguments) {
  limit_host_threads(arguments.device.threads);
  const Stopwatch clock;
  const Table table = read_for_converting({arguments.data_file}, print_warning);
  const double seconds = clock.seconds();
  const size_t peak = peak_host_memory();
  print_row(arguments,
            {{"file", arguments.data_file},
             {"rows", table.rows()},
             {"columns", table.columns.size()},
             {"threads", host_threads()},
             {"s", seconds},
             {"peak_bytes", peak}},
            fmt::format("{} of {} in {:.2f} s and {}, with {}", counted(table.rows(), "row"),
                        counted(table.columns.size(), "column"), seconds, byte_size_text(peak),
                        counted(host_threads(), "thread")));
  return kSuccess;
}

}  // namespace

int bench(const Arguments& arguments) {
  if (!arguments.data_file.empty()) return run_reading(arguments);
  const std::unique_ptr<kernels::Device> device = open_device(arguments.device, print_warning);
  const Rig rig{*device, arguments.precision, print_warning};
  if (arguments.ceiling) return run_ceiling(arguments, rig);
  return arguments.sweep ? run_sweeps(arguments, rig) : run_workloads(arguments, rig);
}

}  // namespace lockstep::cli
