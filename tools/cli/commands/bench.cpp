// This file implements `bench`, which runs the workloads of tools/bench and prints their rates.
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"
#include "base/text/byte_size.hpp"
#include "studies/dataset/convert.hpp"
#include "tools/bench/ceiling.hpp"
#include "tools/bench/replay.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

using namespace lockstep::bench;

// A name that no item has selects those that it is a prefix of, so "online" selects "online-small".
template <class Item>
std::vector<Item> select(const std::vector<Item>& items, const Names& names, const char* kind) {
  if (names.empty()) return items;
  std::vector<Item> chosen;
  for (const std::string& name : names) {
    const bool is_exact = find_named(items, name) != nullptr;
    const auto matches = [&](const Item& item) {
      return is_exact ? item.name == name : item.name.starts_with(name + "-");
    };
    if (std::ranges::none_of(items, matches)) {
      refuse("there is no {} {}. {}", kind, quote(name), suggest(name, names_of(items)));
    }
    for (const Item& item : items) {
      if (matches(item) && find_named(chosen, item.name) == nullptr) chosen.push_back(item);
    }
  }
  return chosen;
}

void print_row(const Arguments& arguments, const Json& row, const std::string& text) {
  fmt::print("{}\n", arguments.json ? dump(row) : text);
  std::fflush(stdout);
}

Json with_timing(Json row, const Timing& timing, const BenchContext& context) {
  row.update({{"device", timing.device},
              {"parallelism", context.device.parallelism()},
              {"networks", timing.losses.size()},
              {"s", timing.seconds},
              {"first_s", timing.first_seconds},
              {"gcups", timing.gcups()},
              {"gflops", timing.gflops()},
              {"relative_loss", median(timing.losses)}});
  return row;
}

std::string describe(const std::string& name, const Timing& timing, const char* span) {
  return fmt::format("{:<19} {:>9.2f} GCUPS  {}, {:.3g} s {}, on {}", name, timing.gcups(),
                     counted(timing.losses.size(), "network"), timing.seconds, span, timing.device);
}

void run_workload(const Arguments& arguments, const BenchContext& context,
                  const Workload& workload) {
  const size_t networks = arguments.networks.value_or(workload.networks_on(context));
  const Timing timing = time_epochs(workload.name, workload.cases(networks), context);
  print_row(arguments, with_timing({{"workload", workload.name}}, timing, context),
            describe(workload.name, timing, "an epoch"));
}

void run_chains(const Arguments& arguments, const BenchContext& context,
                const ChainWorkload& workload) {
  const size_t default_count = context.is_cpu() ? workload.cpu_chains : workload.gpu_chains;
  const ChainTiming timing =
      time_chains(workload, arguments.networks.value_or(default_count), context);
  const double rate = timing.gradients / timing.seconds;
  print_row(arguments,
            {{"workload", workload.name},
             {"device", timing.device},
             {"parallelism", context.device.parallelism()},
             {"chains", timing.chains},
             {"s", timing.seconds},
             {"first_s", timing.first_seconds},
             {"gradients_per_s", rate},
             {"gflops", timing.flops / timing.seconds / 1e9},
             {"acceptance", timing.acceptance},
             {"r2", timing.r2}},
            fmt::format("{:<19} {:>9} gradients/s  {}, {:.3g} s a round, on {}", workload.name,
                        with_commas(std::llround(rate)), counted(timing.chains, "chain"),
                        timing.seconds, timing.device));
}

// `row` holds the JSON keys that identify the measurement.
void run_densities(const Arguments& arguments, const BenchContext& context,
                   const DensityWorkload& workload, const std::string& name, Json row) {
  const size_t members = arguments.networks.value_or(default_members(context));
  const DensityTiming timing = time_densities(workload, members, context);
  const double rate = timing.count / timing.seconds;
  row.update({{"device", timing.device},
              {"parallelism", context.device.parallelism()},
              {"members", members},
              {"s", timing.seconds},
              {"first_s", timing.first_seconds},
              {fmt::format("{}_per_s", timing.unit), rate}});
  const bool fits = workload.components == 0;
  print_row(arguments, row,
            fmt::format("{:<19} {:>9} {}/s  {}, {:.3g} s in all, on {}", name,
                        with_commas(std::llround(rate)), fits ? "gradients" : "iterations",
                        counted(members, fits ? "fit" : "restart"), timing.seconds, timing.device));
}

void run_point(const Arguments& arguments, const BenchContext& context, const Sweep& sweep,
               size_t size) {
  const std::string name = fmt::format("{} {}", sweep.name, size);
  const TrainingCase training_case = sweep.at(size, context.scale());
  const Timing timing = time_end_to_end(name, training_case, context);
  const Json point{{"sweep", sweep.name},
                   {"size", size},
                   {"events", training_case.events.training},
                   {"epochs", training_case.epochs}};
  print_row(arguments, with_timing(point, timing, context), describe(name, timing, "in all"));
}

// A Benchmark is a sweep over sizes, or a workload, which runs once and ignores the size.
struct Benchmark {
  std::string name;
  std::function<void(size_t size)> run;
  size_t smallest = 1, largest = 1;
  bool takes_networks = true;
};

std::vector<Benchmark> all_workloads(const Arguments& arguments, const BenchContext& context) {
  std::vector<Benchmark> all;
  for (const Workload& one : workloads()) {
    if (arguments.workloads.empty() && !one.runs_by_default_on(context)) continue;
    all.push_back({one.name, [&](size_t) { run_workload(arguments, context, one); }});
  }
  for (const ChainWorkload& one : chain_workloads()) {
    all.push_back({one.name, [&](size_t) { run_chains(arguments, context, one); }});
  }
  for (const DensityWorkload& one : density_workloads()) {
    const auto run = [&](size_t) {
      run_densities(arguments, context, one, one.name, {{"workload", one.name}});
    };
    all.push_back({one.name, run});
  }
  return all;
}

std::vector<Benchmark> all_sweeps(const Arguments& arguments, const BenchContext& context) {
  std::vector<Benchmark> all;
  for (const Sweep& sweep : sweeps()) {
    const auto run = [&](size_t size) { run_point(arguments, context, sweep, size); };
    all.push_back({sweep.name, run, sweep.smallest, sweep.largest, false});
  }
  if (arguments.workloads.empty()) return all;
  for (const DensitySweep& sweep : density_sweeps()) {
    const auto run = [&](size_t size) {
      DensityWorkload workload = sweep.base;
      workload.*sweep.varied = size;
      run_densities(arguments, context, workload, fmt::format("{} {}", sweep.name, size),
                    {{"sweep", sweep.name}, {"size", size}});
    };
    all.push_back({sweep.name, run, sweep.smallest, sweep.largest});
  }
  return all;
}

// A measurement that fails is reported, and the others still run.
int run_benchmarks(const Arguments& arguments, const BenchContext& context) {
  const std::vector<Benchmark> chosen =
      select((arguments.sweep ? all_sweeps : all_workloads)(arguments, context),
             arguments.workloads, arguments.sweep ? "sweep" : "workload");
  for (const Benchmark& one : chosen) {
    if (!arguments.networks || one.takes_networks) continue;
    refuse(
        "--networks: the sweep {} has its own numbers. Leave it out, or sweep likelihood or gmm.",
        one.name);
  }
  int status = kSuccess;
  for (const Benchmark& one : chosen) {
    for (size_t size = one.smallest; size <= one.largest; size *= 2) {
      try {
        one.run(size);
      } catch (const InputError&) {
        throw;
      } catch (const std::runtime_error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        status = kFailure;
      }
    }
  }
  return status;
}

int run_ceiling(const Arguments& arguments, const BenchContext& context) {
  const kernels::Device& device = context.device;
  if (!context.is_cpu()) {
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
  const Table table = studies::read_for_converting(
      {.data = arguments.data_file, .overrides = arguments.overrides}, print_warning);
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

int run_replay(const Arguments& arguments, const std::string& database) {
  const auto devices = static_cast<size_t>(arguments.simulated_devices);
  const Replay found = replay_search(database, arguments.overrides, devices, arguments.stretch);
  const double efficiency = found.busy_seconds / found.seconds;
  print_row(arguments,
            {{"simulated_devices", devices},
             {"trials", found.trials},
             {"s", found.seconds},
             {"trial_s", found.trial_seconds},
             {"efficiency", efficiency}},
            fmt::format("{} of {:.3g} s on {}: {:.2f} s, at {:.0f}% efficiency",
                        counted(found.trials, "trial"), found.trial_seconds,
                        counted(devices, "simulated device"), found.seconds, 100 * efficiency));
  return kSuccess;
}

}  // namespace

int bench(const Arguments& arguments) {
  if (arguments.source_database) return run_replay(arguments, *arguments.source_database);
  if (!arguments.data_file.empty()) return run_reading(arguments);
  const std::unique_ptr<kernels::Device> device =
      engine::open_device(arguments.device, print_warning);
  const BenchContext context{*device, arguments.precision, print_warning};
  return (arguments.ceiling ? run_ceiling : run_benchmarks)(arguments, context);
}

}  // namespace lockstep::cli
