#include "engine/families/bnn/plots.hpp"

#include "engine/hmc/plots.hpp"

namespace lockstep::bnn {

Plots mixing_plots(const NetworkSample& sample) {
  constexpr size_t kMostProbes = 8;
  const hmc::Draws& draws = sample.draws;
  Table table;
  const auto add = [&](std::string name, const auto& value_at) {
    Column& column = table.columns.emplace_back(Column{std::move(name)});
    for (size_t draw = 0; draw < draws.size(); ++draw) column.numbers.push_back(value_at(draw));
  };
  add("log density", [&](size_t draw) { return draws.transitions[draw].log_density; });
  const std::vector<double> noises = sample.noise_scales();
  for (int k = 0; k < sample.noises(); ++k) {
    add("noise of " + sample.encoding.target.columns[k],
        [&](size_t draw) { return noises[k * draws.size() + draw]; });
  }
  const size_t probes = draws.probes.size() / draws.size();
  for (size_t p = 0; p < std::min(probes, kMostProbes); ++p) {
    add(fmt::format("prediction at probe {}", p + 1),
        [&](size_t draw) { return draws.probes[draw * probes + p]; });
  }
  return hmc::chain_plots(table, draws.chains);
}

Plot coverage_plot(const Target& target, std::span<const double> shares,
                   std::span<const double> weights) {
  constexpr int kLevels = 50;
  const size_t width = target.columns.size();
  Plot plot{.section = hmc::kPlotSection,
            .title = "Interval coverage",
            .note =
                "On events that it did not train on. Below the dashed line, the predictive "
                "intervals are too narrow.",
            .x = {"level of the central interval"},
            .y = {"share of true values inside"},
            .series = {{Series::Kind::kGuide, "", {0, 1}, {0, 1}}}};
  for (size_t k = 0; k < width; ++k) {
    std::array<double, kLevels + 1> first_inside{};
    double total = 0;
    for (size_t e = 0; e < weights.size(); ++e) {
      const double level = std::fmin(2 * std::abs(shares[e * width + k] - 0.5), 1);
      first_inside.at(static_cast<size_t>(std::ceil(level * kLevels))) += weights[e];
      total += weights[e];
    }
    Series& line = plot.series.emplace_back(Series{Series::Kind::kLine, target.columns[k]});
    double inside = 0;
    for (int i = 0; i <= kLevels; ++i) {
      line.add(1.0 * i / kLevels, (inside += first_inside[i]) / total);
    }
  }
  return plot;
}

}  // namespace lockstep::bnn
