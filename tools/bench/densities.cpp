#include "tools/bench/densities.hpp"

#include "base/system/stopwatch.hpp"
#include "engine/registry.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "tools/bench/four_species.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

constexpr int kTimedIterations = 40;
constexpr int kFirstSteps = 2;

struct Timed {
  DensityTiming timing;
  std::vector<Evaluation> evaluations;
};

Timed time_family(const Family& family, Table features, std::span<const Candidate> candidates,
                  const char* objective, const Rig& rig) {
  const std::vector<double> weights(features.rows(), 1);
  const std::unique_ptr<Trainer> trainer = family.make_trainer(
      {.target = {Task::kDensity}, .train = {std::move(features), {}, weights}}, rig.device,
      {.objective = objective, .settings = defaults_of(family.spec().settings), .warn = rig.warn});
  Timed timed{{trainer->description()}};
  for (const int steps : {kFirstSteps, Population::kToTheEnd}) {
    timed.evaluations.clear();
    for_each_wave(*trainer, candidates, rig, [&](Population& population) {
      const Stopwatch clock;
      population.advance(steps, kernels::NeverStop());
      (steps == kFirstSteps ? timed.timing.first_seconds : timed.timing.seconds) += clock.seconds();
      std::ranges::move(population.evaluate(), std::back_inserter(timed.evaluations));
    });
  }
  return timed;
}

// Whole fits, from within 5% of the truth.
DensityTiming time_fits(const DensityWorkload& workload, size_t members, const Rig& rig) {
  const Node study_file = four_species(workload.events);
  const auto family = create_family("likelihood", &study_file);
  const std::vector<Parameter> parameters = family->spec().of(Task::kDensity).parameters;
  kernels::RandomSequence random(0, kernels::Stream::kSearch);
  std::vector<Candidate> starts(members);
  for (Candidate& start : starts) {
    for (const Parameter& one : parameters) {
      start.config.set(one.name, std::get<double>(one.fallback) * (0.95 + 0.1 * random.uniform()));
    }
  }
  auto [timing, fits] =
      time_family(*family, dynamic_cast<const ToySimulator&>(*family).simulate(0, workload.events),
                  starts, "nll", rig);
  timing.unit = "gradients";
  const auto events = static_cast<double>(workload.events);
  for (const Evaluation& fit : fits) {
    timing.count += value_of(fit.metrics, "evaluations");
    for (const Parameter& one : parameters) {
      const double miss = value_of(fit.metrics, "fit_" + one.name) - std::get<double>(one.fallback);
      const bool is_yield = one.limits.high == events;
      if (fit.reason.empty() && (!is_yield || std::abs(miss) < 6 * std::sqrt(events))) continue;
      throw std::runtime_error(fmt::format(
          "a fit of {} went astray: {}.", workload.name,
          fit.reason.empty() ? fmt::format("a yield is off by {:.0f}", miss) : fit.reason));
    }
  }
  return timing;
}

// Each column is a standard normal about 0, 1 or 2.
DensityTiming time_mixtures(const DensityWorkload& workload, size_t members, const Rig& rig) {
  Table table;
  for (int i = 0; i < workload.dimensions; ++i) {
    kernels::RandomSequence random(0, kernels::Stream::kToy, i);
    Column& column = table.columns.emplace_back(Column{fmt::format("x{}", i)});
    column.numbers.wide().resize(workload.events);
    for (double& value : column.numbers.wide()) {
      value = random.normal();
      value += static_cast<double>(random.below(3));
    }
  }
  Candidate trial{defaults_of(create_family("gmm")->spec().of(Task::kDensity).parameters)};
  trial.config.set("components", int64_t{workload.components});
  trial.config.set("restarts", static_cast<int64_t>(members));
  trial.config.set("iterations", int64_t{kTimedIterations});
  trial.config.set("tolerance", 0.0);
  trial.config.set("regulariser", 0.01);  // or hundreds of components would collapse by chance
  auto [timing, trials] =
      time_family(*create_family("gmm"), std::move(table), {&trial, 1}, "bic", rig);
  timing.unit = "em_iterations";
  const Metrics& metrics = trials.front().metrics;
  timing.count = value_of(metrics, "iterations_run") *
                 (static_cast<double>(members) - value_of(metrics, "collapsed_restarts"));
  // That of one Gaussian with the columns' variance, less what chance may take.
  const double bar = -workload.dimensions * (std::log(2 * M_PI * M_E * 5 / 3) / 2 +
                                             3 / std::sqrt(static_cast<double>(workload.events)));
  if (const double found = value_of(metrics, "train_log_likelihood"); !(found > bar)) {
    throw std::runtime_error(
        fmt::format("the mixtures of {} did not learn: the best mean log likelihood is {:.5g}, and "
                    "must pass {:.5g}.",
                    workload.name, found, bar));
  }
  return timing;
}

}  // namespace

const std::vector<DensityWorkload>& density_workloads() {
  static const std::vector<DensityWorkload> all{{"likelihood", 500000}, {"gmm", 200000, 16, 8}};
  return all;
}

const std::vector<DensitySweep>& density_sweeps() {
  using Sized = DensityWorkload;
  constexpr size_t kEvents = 1 << 16;
  static const std::vector<DensitySweep> all{
      {"likelihood-events", 1 << 10, 1 << 20,
       [](size_t n) {
         return Sized{"likelihood", n};
       }},
      {"gmm-events", 1 << 8, 1 << 20,
       [](size_t n) {
         return Sized{"gmm", n, 4, 4};
       }},
      {"gmm-components", 1, 256,
       [](size_t n) {
         return Sized{"gmm", kEvents, static_cast<int>(n), 4};
       }},
      {"gmm-dimensions", 1, 64, [](size_t n) {
         return Sized{"gmm", kEvents, 4, static_cast<int>(n)};
       }}};
  return all;
}

size_t usual_members(const Rig& rig) { return kGpuPopulation / 8 / rig.scale(); }

DensityTiming time_densities(const DensityWorkload& workload, size_t members, const Rig& rig) {
  return (workload.components > 0 ? time_mixtures : time_fits)(workload, members, rig);
}

}  // namespace lockstep::bench
