// This file times likelihood fits and Gaussian mixtures, as a study runs them.

#include <nlohmann/json.hpp>

#include "base/system/stopwatch.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

// A SpeciesBuilder writes a likelihood with the shape of the benchmark of Jarp, Lazzaro, Leduc,
// Nowak and Pantaleo (2011): 4 species, 3 observables and 35 parameters. The yields sum to
// `events`.
class SpeciesBuilder {
 public:
  Json build(double events) {
    const Json core{{"fractions", free(0.7, 0, 1)},
                    {"pdfs",
                     {peak("gaussian", "x", 0.8, {{"sigma", 0.02}}),
                      peak("gaussian", "x", 0.78, {{"sigma", 0.06}})}}};
    add(0.2, events,
        {{{"sum", core}}, bifurcated("y", 0.5, 0.05, 0.1), bifurcated("z", 0.7, 0.12, 0.06)});
    add(0.2, events,
        {peak("gaussian", "x", 0.6, {{"sigma", 0.05}}),
         peak("breit_wigner", "y", 0.3, {{"width", 0.08}}),
         peak("gaussian", "z", 0.4, {{"sigma", 0.1}})});
    add(0.4, events,
        {{{"argus", {{"x", "x"}, {"end", 1}, {"slope", free(-2, -10, -0.1)}}}},
         polynomial("y", {0.5, 1}),
         polynomial("z", {-0.5, 1, 0.5})});
    add(0.2, events,
        {polynomial("x", {1, -1, 0.5}), peak("gaussian", "y", 0.75, {{"sigma", 0.08}}),
         bifurcated("z", 0.25, 0.06, 0.15)});
    for (const char* name : {"x", "y", "z"}) study_["observables"][name] = {{"min", 0}, {"max", 1}};
    return study_;
  }

 private:
  std::string free(double value, double low, double high) {
    Json& parameters = study_["parameters"];
    std::string name = fmt::format("p{}", parameters.size());
    parameters[name] = {{"value", value}, {"min", low}, {"max", high}};
    return name;
  }

  Json peak(const char* kind, const char* x, double mean,
            const std::vector<std::pair<const char*, double>>& widths) {
    Json arguments{{"x", x}, {"mean", free(mean, mean - 0.1, mean + 0.1)}};
    for (const auto& [name, width] : widths) arguments[name] = free(width, width / 2, 2 * width);
    return {{kind, arguments}};
  }

  Json bifurcated(const char* x, double mean, double left, double right) {
    return peak("bifurcated_gaussian", x, mean, {{"sigma_left", left}, {"sigma_right", right}});
  }

  Json polynomial(const char* x, const std::vector<double>& coefficients) {
    Json names;
    for (const double value : coefficients) names.push_back(free(value, value - 3, value + 3));
    return {{"polynomial", {{"x", x}, {"coefficients", names}}}};
  }

  void add(double fraction, double events, const std::vector<Json>& factors) {
    const Json species{{"yield", free(fraction * events, 0, events)},
                       {"pdf", {{"product", factors}}}};
    study_["species"].push_back(species);
  }

  Json study_;
};

constexpr int kTimedIterations = 40;
constexpr int kFirstSteps = 2;

struct Timed {
  DensityTiming timing;
  std::vector<engine::Evaluation> evaluations;
};

Timed time_family(const engine::Family& family, Table features,
                  std::span<const engine::Candidate> candidates, const char* objective,
                  const BenchContext& context) {
  const std::vector<double> weights(features.rows(), 1);
  const std::unique_ptr<engine::Trainer> trainer = family.make_trainer(
      {.target = {engine::Task::kDensity}, .train = {std::move(features), {}, weights}},
      context.device,
      {.objective = objective,
       .settings = search::defaults_of(family.spec().settings),
       .warn = context.warn});
  Timed timed{{trainer->description()}};
  for (const int steps : {kFirstSteps, engine::Population::kToTheEnd}) {
    timed.evaluations.clear();
    for_each_wave(*trainer, candidates, context, [&](engine::Population& population) {
      const Stopwatch clock;
      population.advance(steps, kernels::NeverStop());
      (steps == kFirstSteps ? timed.timing.first_seconds : timed.timing.seconds) += clock.seconds();
      std::ranges::move(population.evaluate(), std::back_inserter(timed.evaluations));
    });
  }
  return timed;
}

// Times whole fits, which start within 5% of the true values.
DensityTiming time_fits(const DensityWorkload& workload, size_t members,
                        const BenchContext& context) {
  const auto events = static_cast<double>(workload.events);
  const Node study_file = Node::from_json(SpeciesBuilder().build(events), "the benchmark");
  const auto family = engine::create_family("likelihood", &study_file);
  const std::vector<search::Parameter> parameters =
      family->spec().of(engine::Task::kDensity).parameters;
  kernels::RandomSequence random(0, kernels::Stream::kSearch);
  std::vector<engine::Candidate> starts(members);
  for (engine::Candidate& start : starts) {
    for (const search::Parameter& one : parameters) {
      start.config.set(one.name,
                       std::get<double>(one.default_value) * (0.95 + 0.1 * random.uniform()));
    }
  }
  auto [timing, fits] = time_family(
      *family, dynamic_cast<const engine::ToySimulator&>(*family).simulate(0, workload.events),
      starts, "nll", context);
  timing.unit = "gradients";
  for (const engine::Evaluation& fit : fits) {
    timing.count += engine::value_of(fit.metrics, "evaluations");
    for (const search::Parameter& one : parameters) {
      const double error =
          engine::value_of(fit.metrics, "fit_" + one.name) - std::get<double>(one.default_value);
      const bool is_yield = one.limits.high == events;
      if (fit.reason.empty() && (!is_yield || std::abs(error) < 6 * std::sqrt(events))) continue;
      throw std::runtime_error(fmt::format(
          "a fit of {} failed: {}.", workload.name,
          fit.reason.empty() ? fmt::format("a yield is off by {:.0f}", error) : fit.reason));
    }
  }
  return timing;
}

// Each value is a standard normal plus 0, 1 or 2.
DensityTiming time_mixtures(const DensityWorkload& workload, size_t members,
                            const BenchContext& context) {
  Table table;
  for (size_t i = 0; i < workload.dimensions; ++i) {
    kernels::RandomSequence random(0, kernels::Stream::kToy, i);
    Column& column = table.columns.emplace_back(Column{fmt::format("x{}", i)});
    column.numbers.wide().resize(workload.events);
    for (double& value : column.numbers.wide()) {
      value = random.normal();
      value += static_cast<double>(random.below(3));
    }
  }
  engine::Candidate trial{search::defaults_of(
      engine::create_family("gmm")->spec().of(engine::Task::kDensity).parameters)};
  trial.config.set("components", static_cast<int64_t>(workload.components));
  trial.config.set("restarts", static_cast<int64_t>(members));
  trial.config.set("iterations", int64_t{kTimedIterations});
  trial.config.set("tolerance", 0.0);
  trial.config.set("regulariser", 0.01);  // Without it, components collapse by chance.
  auto [timing, trials] =
      time_family(*engine::create_family("gmm"), std::move(table), {&trial, 1}, "bic", context);
  timing.unit = "em_iterations";
  const engine::Metrics& metrics = trials.front().metrics;
  timing.count = engine::value_of(metrics, "iterations_run") *
                 (static_cast<double>(members) - engine::value_of(metrics, "collapsed_restarts"));
  // The threshold is the log likelihood of one Gaussian with the columns' variance, minus a margin
  // for sampling noise.
  const double threshold =
      -static_cast<double>(workload.dimensions) *
      (std::log(2 * M_PI * M_E * 5 / 3) / 2 + 3 / std::sqrt(static_cast<double>(workload.events)));
  if (const double found = engine::value_of(metrics, "train_log_likelihood");
      !(found > threshold)) {
    throw std::runtime_error(
        fmt::format("the mixtures of {} did not learn: the best mean log likelihood is {:.5g}, and "
                    "must pass {:.5g}.",
                    workload.name, found, threshold));
  }
  return timing;
}

}  // namespace

const std::vector<DensityWorkload>& density_workloads() {
  static const std::vector<DensityWorkload> all{{"likelihood", 500000}, {"gmm", 200000, 16, 8}};
  return all;
}

const std::vector<DensitySweep>& density_sweeps() {
  constexpr size_t kEvents = 1 << 16;
  static const std::vector<DensitySweep> all{
      {"likelihood-events", 1 << 10, 1 << 20, {"likelihood"}, &DensityWorkload::events},
      {"gmm-events", 1 << 8, 1 << 20, {"gmm", 0, 4, 4}, &DensityWorkload::events},
      {"gmm-components", 1, 256, {"gmm", kEvents, 0, 4}, &DensityWorkload::components},
      {"gmm-dimensions", 1, 64, {"gmm", kEvents, 4, 0}, &DensityWorkload::dimensions}};
  return all;
}

size_t default_members(const BenchContext& context) { return kGpuPopulation / 8 / context.scale(); }

DensityTiming time_densities(const DensityWorkload& workload, size_t members,
                             const BenchContext& context) {
  return (workload.components > 0 ? time_mixtures : time_fits)(workload, members, context);
}

}  // namespace lockstep::bench
