// This file makes the plots of a fitted likelihood.
#include "base/statistics.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/families/likelihood/fitting/test_statistic.hpp"
#include "engine/families/likelihood/fitting/toys.hpp"
#include "engine/families/likelihood/model.hpp"
#include "engine/hmc/report.hpp"

namespace lockstep::engine::likelihood {
namespace {

using enum Series::Kind;

constexpr const char* kFitSection = "Fit";

double number_or_nan(const Json& json) { return json.is_number() ? json.get<double>() : NAN; }

std::vector<Histogram> count_events(const Description& description, const Sample& events,
                                    int channel) {
  const kernels::Formula& formula = description.formula;
  const size_t bins = 10 * std::clamp<size_t>(std::lround(std::sqrt(events.size()) / 20), 2, 10);
  std::vector<Histogram> counts;
  counts.reserve(description.observables.size());
  for (size_t o = 0; o < description.observables.size(); ++o) {
    const auto steps = static_cast<size_t>(description.steps_of(static_cast<int>(o)));
    counts.emplace_back(Extent{formula.low[o], formula.high[o]}, steps > 0 ? steps : bins);
  }
  const Observed observed(description, events.features);
  for (size_t row = 0; row < events.size(); ++row) {
    if (!observed.is_inside(row)) continue;
    const Event event = observed.row(row);
    if (description.channel_of(event) != channel) continue;
    for (size_t o = 0; o < counts.size(); ++o) counts[o].add(event[o], events.weights[row]);
  }
  return counts;
}

// A Projection has a curve for each species, or for each term if there are not several species.
// The curves go on through any gaps.
class Projection {
 public:
  Projection(const Description& description, const HostDensity& density, int channel,
             int observable, const Histogram& counts)
      : description_(description),
        density_(density),
        observable_(observable),
        counts_(counts),
        scale_(description.is_extended() ? 1 : counts.total()) {
    for (int t = 0; t < description.formula.term_count; ++t) {
      if (description.channel_of_term(t) == channel) terms_.push_back(t);
    }
  }

  std::vector<Series> curves() const {
    constexpr int kPointsInBin = 4;
    std::vector<Series> lines{{kLine, "fit"}};
    for (const int t : terms_) {
      if (part_of(t) + 1 == lines.size()) lines.push_back({kLine, name_of(t)});
    }
    for (size_t point = 0; point <= counts_.bins() * kPointsInBin; ++point) {
      const double x = counts_.at(0, static_cast<double>(point) / kPointsInBin);
      for (Series& line : lines) line.add(x, 0);
      for (const int t : terms_) {
        const double height = expected_around(x, t, true);
        lines[0].y.back() += height;
        lines[1 + part_of(t)].y.back() += height;
      }
    }
    if (terms_.size() == 1) lines.pop_back();
    return lines;
  }

  double expected_in(size_t bin) const {
    double sum = 0;
    for (const int t : terms_) sum += expected_around(counts_.at(bin), t, false);
    return sum;
  }

 private:
  // Integrates over a bin with this centre. The density at x would miss a peak narrower than a bin.
  double expected_around(double x, int term, bool includes_gaps) const {
    const double width = counts_.width();
    const Extent inside{std::max(x - width / 2, counts_.at(0, 0)),
                        std::min(x + width / 2, counts_.at(counts_.bins(), 0))};
    return scale_ * density_.integral_in(term, observable_, inside, includes_gaps) * width /
           (inside.high - inside.low);
  }

  int species_of(int term) const { return description_.species_of_term[term]; }
  bool has_species() const {
    return description_.is_extended() && species_of(terms_.front()) != species_of(terms_.back());
  }
  size_t part_of(int term) const {
    return has_species() ? species_of(term) - species_of(terms_.front()) : term - terms_.front();
  }
  std::string name_of(int term) const {
    return has_species() ? description_.species[species_of(term)]
                         : fmt::format("term {}", part_of(term) + 1);
  }

  const Description& description_;
  const HostDensity& density_;
  int observable_;
  const Histogram& counts_;
  double scale_;            // It turns the density's integral into the events' weight.
  std::vector<int> terms_;  // These are the channel's.
};

// A bin's variance is what the fit expects there, times its events' typical weight.
Plot projection_plot(const Projection& fit, const Histogram& counts, const std::string& name,
                     double typical_weight) {
  Series pulls{.kind = kPoints, .is_below = true};
  Series points{.kind = kPoints};
  double squares = 0;
  for (size_t bin = 0; bin < counts.bins(); ++bin) {
    const double expected = fit.expected_in(bin);
    const double sum = counts.sum(bin);
    const double weight = sum > 0 ? counts.variance(bin) / sum : typical_weight;
    if (sum != 0 || expected != 0) {
      points.add(counts.at(bin), sum);
      points.errors.push_back(std::sqrt(counts.variance(bin)));
    }
    if (!(expected > 0)) continue;
    pulls.add(counts.at(bin), (sum - expected) / std::sqrt(expected * weight));
    squares += kernels::square(pulls.y.back());
  }
  Plot plot{.section = kFitSection,
            .title = "Events and the fit",
            .choice = name,
            .note = fmt::format("The squares of the pulls sum to {:.1f} over {}.", squares,
                                counted(pulls.x.size(), "bin")),
            .x = {name},
            .y = {.label = fmt::format("events / {:.3g}", counts.width()), .may_be_log = true},
            .below = {.label = "pull", .range = kPullRange},
            .series = fit.curves()};
  plot.series.push_back(std::move(points));
  const std::vector<double> ends{counts.at(0, 0), counts.at(counts.bins(), 0)};
  plot.series.push_back({.kind = kGuide, .x = ends, .y = {0, 0}, .is_below = true});
  plot.series.push_back(std::move(pulls));
  return plot;
}

Plot correlation_plot(const Names& names, const Json& matrix) {
  Series cells{kCells};
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t j = 0; j < names.size(); ++j) {
      cells.add(static_cast<double>(j), static_cast<double>(i));
      cells.shades.push_back(number_or_nan(matrix.at(i).at(j)));
    }
  }
  return {.section = kFitSection,
          .title = "Correlations",
          .x = {.label = "parameter", .categories = names},
          .y = {.label = "parameter", .categories = names},
          .shade = {.label = "correlation", .range = Extent{-1, 1}},
          .series = {std::move(cells)}};
}

Plot scan_plot(const std::string& name, const Json& scan) {
  Series line{kLine, "profile", scan.at("values").get<std::vector<double>>()};
  for (const Json& delta_nll : scan.at("delta_nll")) line.y.push_back(number_or_nan(delta_nll));
  const auto [low, high] = extent_of(line.x);
  return {.section = kFitSection,
          .title = "Likelihood scan",
          .choice = name,
          .note = "With the others fitted again. The dashed lines mark one and two sigma.",
          .x = {name},
          .y = {"rise of the NLL"},
          .series = {{kGuide, "", {low, high}, {0.5, 0.5}},
                     {kGuide, "", {low, high}, {2, 2}},
                     std::move(line)}};
}

Plot limit_plot(const Json& limit) {
  const auto values = limit.at("scan").at("values").get<std::vector<double>>();
  const auto cls = limit.at("scan").at("cls").get<std::vector<ByBand>>();
  const double alpha = 1 - limit.at("level").get<double>();
  Plot plot{.section = kFitSection,
            .title = "CLs scan",
            .note = "A value is excluded where CLs is below the dashed line.",
            .x = {limit.at("parameter").get<std::string>()},
            .y = {.label = "CLs", .may_be_log = true},
            .series = {{kGuide, "", {0, values.empty() ? 0 : values.back()}, {alpha, alpha}}}};
  const Names names{"2 sigma", "1 sigma", "expected", "1 sigma", "2 sigma", "observed"};
  for (size_t band = names.size(); band-- > 0;) {
    Series& line = plot.series.emplace_back(Series{kLine, names[band], {0}, {1}});
    for (size_t i = 0; i < values.size(); ++i) line.add(values[i], cls.at(i).at(band));
  }
  return plot;
}

Plot pull_plot(const std::string& name, const Json& toys, double count) {
  constexpr int kCurvePoints = 100;
  const Histogram bins(kPullRange, kPullBins);
  Series found = bins.outline("toys");
  found.y = toys.at("pull_counts").get<std::vector<double>>();
  Series normal{kGuide};
  for (int point = 0; point <= kCurvePoints; ++point) {
    const double pull = std::lerp(kPullRange.low, kPullRange.high, 1.0 * point / kCurvePoints);
    normal.add(pull, count * bins.width() * normal_density(pull));
  }
  const auto figure_of = [&](const std::string& key) {
    return fmt::format("{:.3f} ± {:.3f}", number_or_nan(toys.at(key)),
                       number_or_nan(toys.at(key + "_error")));
  };
  return {
      .section = kFitSection,
      .title = "Pulls of the toys",
      .choice = name,
      .note = fmt::format("Mean {}, width {}, coverage {}. The dashed line is a standard normal.",
                          figure_of("pull_mean"), figure_of("pull_width"), figure_of("coverage")),
      .x = {"(estimate − truth) / error of " + name},
      .y = {"toys"},
      .series = {std::move(found), std::move(normal)}};
}

Plots posterior_plots(const Names& names, const FitRecord& record) {
  Table traced;
  for (const std::string& name : names) traced.columns.push_back(record.draws.column(name));
  traced.columns.emplace_back(record.draws.columns.front()).name = "log density";
  return hmc::chain_plots(traced, record.chains);
}

}  // namespace

Plots fit_plots(const Description& description, const FitRecord& record, const Sample& events) {
  const Json& result = record.result;
  const HostDensity density(description, record.point);
  Plots plots;
  for (int channel = 0; channel < description.channel_count(); ++channel) {
    const std::vector<Histogram> counts = count_events(description, events, channel);
    for (int o = 0; o < std::ssize(counts); ++o) {
      plots.push_back(projection_plot({description, density, channel, o, counts[o]}, counts[o],
                                      description.observables[o].name, result.at("nll_unit")));
      if (!description.channels.empty()) {
        plots.back().choice += " in " + description.channels[channel].name;
      }
    }
  }
  if (result.contains("limit")) plots.push_back(limit_plot(result.at("limit")));
  Names names;
  for (const FitParameter& parameter : description.free()) names.push_back(parameter.name());
  if (names.size() > 1 && result.contains("correlations")) {
    plots.push_back(correlation_plot(names, result.at("correlations")));
  }
  const Json scans = result.value("scans", Json::object());
  for (const auto& [name, scan] : scans.items()) plots.push_back(scan_plot(name, scan));
  if (const auto toys = result.find("toys"); toys != result.end()) {
    const double count = toys->value("count", 0.0) - toys->value("failed", 0.0);
    for (const auto& [name, pulls] : toys->at("parameters").items()) {
      plots.push_back(pull_plot(name, pulls, count));
    }
  }
  if (record.chains > 0) {
    std::ranges::move(posterior_plots(names, record), std::back_inserter(plots));
  }
  return plots;
}

}  // namespace lockstep::engine::likelihood
