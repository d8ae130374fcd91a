#include "engine/hmc/report.hpp"

#include <fmt/format.h>

#include <numeric>

#include "engine/evaluation/histogram.hpp"

namespace lockstep::engine::hmc {
namespace {

constexpr double kMixedRHat = 1.05;
constexpr double kEnoughDraws = 100;

// The usual estimate is about the number of chains whenever they sit in different modes, or hardly
// move, and would then reward nothing but short trajectories.
double within_chain_ess(const Mixing& mixing, int chains) {
  constexpr double kRandomWalkEss = 3;  // A chain that is far from covering its range has this.
  double times = 1 / mixing.log_density.ess_within;
  for (const Diagnostics& probe : mixing.probes) times += 1 / probe.ess_within;
  const double harmonic_mean = static_cast<double>(mixing.probes.size() + 1) / times;
  return std::max(harmonic_mean - kRandomWalkEss * chains, 0.0);
}

constexpr size_t kMaxPlottedChains = 8;
constexpr size_t kMaxTracedDraws = 250;
constexpr size_t kMaxPlottedQuantities = 40;
constexpr size_t kRankBins = 20;
constexpr size_t kMinDrawsInBin = 10;

std::string chain_name(size_t chain) { return fmt::format("chain {}", chain + 1); }

std::string shown_chains(size_t chains) {
  if (chains <= kMaxPlottedChains) return {};
  return fmt::format(" The first {} of {} chains.", kMaxPlottedChains, with_commas(chains));
}

Plot trace_plot(const Column& column, size_t chains) {
  const size_t draws = column.size() / chains;
  Plot plot{
      kPlotSection,
      "Traces",
      column.name,
      "Chains that have mixed lie on top of each other, without a drift." + shown_chains(chains),
      {"kept draw"},
      {column.name}};
  for (size_t chain = 0; chain < std::min(chains, kMaxPlottedChains); ++chain) {
    Series& line = plot.series.emplace_back(Series{Series::Kind::kLine, chain_name(chain)});
    for (const size_t draw : evenly_spaced(draws, kMaxTracedDraws)) {
      line.add(static_cast<double>(draw + 1), column.numbers[chain * draws + draw]);
    }
  }
  return plot;
}

Plot rank_plot(const Column& column, size_t chains) {
  const size_t draws = column.size() / chains;
  std::vector<double> sorted = column.numbers.doubles();
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  const auto total = static_cast<double>(column.size());
  const size_t bins = std::clamp<size_t>(draws / kMinDrawsInBin, 2, kRankBins);
  Plot plot{kPlotSection,
            "Rank plot",
            column.name,
            "Chains that have mixed are flat, about the dashed line." + shown_chains(chains),
            {"rank among all chains' draws"},
            {"draws"}};
  for (size_t chain = 0; chain < std::min(chains, kMaxPlottedChains); ++chain) {
    Histogram ranks({0, total}, bins);
    for (size_t draw = 0; draw < draws; ++draw) {
      const auto ties = std::ranges::equal_range(sorted, column.numbers[chain * draws + draw]);
      ranks.add(static_cast<double>(ties.begin() - sorted.begin()) +
                static_cast<double>(ties.size()) / 2);
    }
    plot.series.push_back(ranks.outline(chain_name(chain)));
  }
  const double level = static_cast<double>(draws) / static_cast<double>(bins);
  plot.series.push_back({Series::Kind::kGuide, "", {0, total}, {level, level}});
  return plot;
}

}  // namespace

std::vector<MetricInfo> declare_metrics() {
  using enum Direction;
  return {
      {"ess_per_gradient", kMaximise,
       "The effective sample size within chains, per gradient; see "
       "[Objectives](bayesian-networks.md#objectives)."},
      {"esjd_per_gradient", kMaximise,
       "The expected squared jump distance of the chains' coordinates, per gradient."},
      {"acceptance_distance", kMinimise,
       "The distance of `acceptance` from `sampler.target_acceptance`."},
      {"acceptance", kNone, "The mean acceptance probability of the proposals."},
      {"divergences", kNone,
       "The draws whose trajectory ended with an energy that was not finite, or rose by over "
       "1,000."},
      {"r_hat", kNone,
       "Rank-normalised split R-hat: the worst among the log density and the probes: a network's "
       "predictions at some events, or a fit's parameters."},
      {"nested_r_hat", kNone,
       "The worst nested R-hat among those, which compares up to four groups of the chains."},
      {"stuck_chains", kNone, "The chains that moved in fewer than 1 of 20 draws."},
      {"ess_bulk", kNone, "The lowest bulk effective sample size among those."},
      {"ess_tail", kNone, "The lowest tail effective sample size among those."},
      {"mc_error", kNone,
       "The largest Monte Carlo error of a probe's mean, in its own units; a class's are "
       "log-odds."},
      {"step_size", kNone, "The step size, as it was given or tuned."},
      {"leapfrog_steps", kNone, "The mean number of leapfrog steps in a draw."},
      {"gradients", kNone, "The gradient evaluations of all chains' draws, without the warm-up."}};
}

Metrics sampler_metrics(const Mixing& mixing, const Chains& chains, double target_acceptance) {
  const auto gradients = static_cast<double>(mixing.gradients);
  double error = 0;
  for (const Diagnostics& probe : mixing.probes) error = std::max(error, probe.mc_error);
  return {{"ess_per_gradient", within_chain_ess(mixing, chains.count) / gradients},
          {"esjd_per_gradient", mixing.jumps / gradients},
          {"acceptance_distance", std::abs(mixing.acceptance - target_acceptance)},
          {"acceptance", mixing.acceptance},
          {"divergences", static_cast<double>(mixing.divergences)},
          {"r_hat", mixing.r_hat()},
          {"nested_r_hat", mixing.nested_r_hat()},
          {"stuck_chains", static_cast<double>(mixing.stuck_chains)},
          {"ess_bulk", mixing.ess_bulk()},
          {"ess_tail", mixing.ess_tail()},
          {"mc_error", error},
          {"step_size", chains.trajectory.step_size},
          {"leapfrog_steps", gradients / static_cast<double>(mixing.draws)},
          {"gradients", gradients}};
}

std::string failure_of(const Mixing& mixing, const Chains& chains, double stuck_fraction) {
  if (mixing.stuck_chains <= stuck_fraction * chains.count) return {};
  const Trajectory& trajectory = chains.trajectory;
  const std::string cause =
      trajectory.mixes_step_sizes
          ? "the tuned step did not hold, so raise sampler.warmup or sampler.target_acceptance"
          : fmt::format("the step size {:.3g} is too {}", trajectory.step_size,
                        mixing.acceptance > 1 - 0.5 / chains.count ? "small" : "large");
  return fmt::format("{} of {} {} stuck, moving in fewer than 1 of 20 draws; {}",
                     mixing.stuck_chains, counted(chains.count, "chain"),
                     mixing.stuck_chains == 1 ? "was" : "were", cause);
}

Names mixing_warnings(const Metrics& metrics, std::string_view simpler) {
  Names warnings;
  const double r_hat = value_of(metrics, "r_hat");
  const double lowest = std::min(value_of(metrics, "ess_bulk"), value_of(metrics, "ess_tail"));
  if (!(r_hat <= kMixedRHat)) {
    warnings.push_back(fmt::format(
        "The chains have not mixed: R-hat is {}, and should be at most {}. The uncertainties may "
        "be wrong. Take a longer warm-up and more draws, or {}.",
        std::isfinite(r_hat) ? fmt::format("{:.3f}", r_hat) : "infinite", kMixedRHat, simpler));
  } else if (lowest < kEnoughDraws) {
    warnings.push_back(fmt::format(
        "The chains have barely mixed: their draws are worth only {:.0f} independent ones. Take "
        "more draws.",
        lowest));
  }
  if (const double stuck = value_of(metrics, "stuck_chains"); stuck > 0) {
    warnings.push_back(
        fmt::format("{} stuck, and gave little more than one draw. Take a longer warm-up.",
                    counted(static_cast<size_t>(stuck), "chain was", "chains were")));
  }
  if (const double divergences = value_of(metrics, "divergences"); divergences > 0) {
    warnings.push_back(fmt::format(
        "{} diverged, so the chains may miss a part of the posterior. Take smaller steps: raise "
        "sampler.target_acceptance, or lower a step_size that is given.",
        counted(static_cast<size_t>(divergences), "trajectory", "trajectories")));
  }
  return warnings;
}

void add_column(Table& table, std::string name, size_t rows,
                const std::function<double(size_t)>& value) {
  Column& column = table.columns.emplace_back(Column{std::move(name)});
  for (size_t row = 0; row < rows; ++row) column.numbers.push_back(value(row));
}

Table transition_table(std::span<const Transition> transitions, double step_size) {
  Table table;
  const auto add = [&](const char* name, auto value) {
    add_column(table, name, transitions.size(),
               [&](size_t i) { return std::invoke(value, transitions[i]); });
  };
  add("lp__", &Transition::log_density);
  add("accept_stat__", &Transition::acceptance);
  add("stepsize__", [&](const Transition& /*one*/) { return step_size; });
  add("n_leapfrog__", &Transition::steps);
  add("divergent__", [](const Transition& one) { return one.divergent ? 1 : 0; });
  add("energy__", &Transition::energy);
  return table;
}

std::vector<Table> split_by_chain(const Table& all, size_t chains) {
  std::vector<size_t> rows(all.rows() / chains);
  std::vector<Table> tables;
  for (size_t chain = 0; chain < chains; ++chain) {
    std::iota(rows.begin(), rows.end(), chain * rows.size());
    tables.push_back(all.select(rows));
  }
  return tables;
}

Plots chain_plots(const Table& draws, size_t chains) {
  Plots plots;
  for (size_t i = 0; i < std::min(draws.columns.size(), kMaxPlottedQuantities); ++i) {
    plots.push_back(trace_plot(draws.columns[i], chains));
    plots.push_back(rank_plot(draws.columns[i], chains));
  }
  return plots;
}

std::vector<TrialView> step_size_views() {
  const Plot::Axis step{.label = "step_size", .is_log = true};
  return {
      {"Acceptance against step size", step, {"acceptance"}},
      {"Effective draws against step size", step, {.label = "ess_bulk", .may_be_log = true}},
      {"Efficiency against step size", step, {.label = "ess_per_gradient", .may_be_log = true}}};
}

}  // namespace lockstep::engine::hmc
