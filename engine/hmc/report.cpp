#include "engine/hmc/report.hpp"

#include <fmt/format.h>

#include <numeric>

#include "engine/evaluation/histogram.hpp"

namespace lockstep::hmc {
namespace {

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

}  // namespace lockstep::hmc
