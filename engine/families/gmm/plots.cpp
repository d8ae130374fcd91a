#include "engine/families/gmm/plots.hpp"

#include <fmt/format.h>

#include "base/statistics.hpp"
#include "engine/evaluation/histogram.hpp"

namespace lockstep::gmm {
namespace {

constexpr const char* kMixtureSection = "Mixture";
constexpr size_t kMostPairedColumns = 5;
constexpr size_t kMostDrawnEvents = 1500;
constexpr size_t kMostDrawnComponents = 30;

std::string component_name(size_t k) { return fmt::format("component {}", k); }

Series ellipse_of(const Component& component, size_t i, size_t j, double sigmas) {
  constexpr int kCorners = 48;
  const Matrix& covariance = component.covariance;
  const double across = std::sqrt(covariance(i, i));
  const double slant = covariance(j, i) / across;
  const double up = std::sqrt(std::max(covariance(j, j) - slant * slant, 0.0));
  Series line{Series::Kind::kLine};
  for (int corner = 0; corner <= kCorners; ++corner) {
    const double u = sigmas * std::cos(2 * std::numbers::pi * corner / kCorners);
    const double v = sigmas * std::sin(2 * std::numbers::pi * corner / kCorners);
    line.add(component.mean[i] + across * u, component.mean[j] + slant * u + up * v);
  }
  return line;
}

Plot pair_plot(const Table& events, const Mixture& mixture, size_t i, size_t j) {
  const Column& x = events.columns[i];
  const Column& y = events.columns[j];
  Plot plot{kMixtureSection,
            "Components over the events",
            y.name + " against " + x.name,
            fmt::format("Ellipses at one and two standard deviations, over {}.",
                        counted(events.rows(), "training event")),
            {x.name},
            {y.name}};
  plot.series.push_back({Series::Kind::kPoints, "", x.numbers.doubles(), y.numbers.doubles()});
  for (size_t k = 0; k < std::min(mixture.size(), kMostDrawnComponents); ++k) {
    for (const double sigmas : {1, 2}) {
      plot.series.emplace_back(ellipse_of(mixture[k], i, j, sigmas)).name = component_name(k);
    }
  }
  return plot;
}

Plot marginal_plot(const Column& column, std::span<const double> weights, const Mixture& mixture,
                   size_t i) {
  constexpr int kCurvePoints = 160;
  const Extent range = bulk_of(column.numbers.doubles(), 0.001);
  Histogram counts(range, std::clamp<size_t>(std::lround(std::sqrt(1.5 * column.size())), 5, 60));
  for (size_t row = 0; row < column.size(); ++row) counts.add(column.numbers[row], weights[row]);
  std::vector<Series> parts(std::min(mixture.size(), kMostDrawnComponents), {Series::Kind::kLine});
  Series whole{Series::Kind::kLine, "mixture"};
  for (int point = 0; point <= kCurvePoints; ++point) {
    const double x = std::lerp(range.low, range.high, 1.0 * point / kCurvePoints);
    whole.add(x, 0);
    for (size_t k = 0; k < mixture.size(); ++k) {
      const double sd = std::sqrt(mixture[k].covariance(i, i));
      const double density = mixture[k].weight * normal_density((x - mixture[k].mean[i]) / sd) / sd;
      whole.y.back() += density;
      if (k < parts.size()) parts[k].add(x, density);
    }
  }
  for (size_t k = 0; k < parts.size(); ++k) parts[k].name = component_name(k);
  parts.push_back(std::move(whole));
  parts.push_back(counts.normalised().points(""));
  return {.section = kMixtureSection,
          .title = "Density along one column",
          .choice = column.name,
          .note = "The points are training events.",
          .x = {column.name},
          .y = {"density"},
          .series = std::move(parts)};
}

}  // namespace

Plots mixture_plots(const Names& columns, const Mixture& mixture, const Sample& events) {
  Table few;
  for (const std::string& name : columns) {
    few.columns.push_back(
        events.features.column(name).select(evenly_spaced(events.size(), kMostDrawnEvents)));
  }
  Plots plots;
  const size_t paired = std::min(columns.size(), kMostPairedColumns);
  for (size_t i = 0; i < paired; ++i) {
    for (size_t j = i + 1; j < paired; ++j) plots.push_back(pair_plot(few, mixture, i, j));
  }
  for (size_t i = 0; i < paired; ++i) {
    plots.push_back(marginal_plot(events.features.column(columns[i]), events.weights, mixture, i));
  }
  return plots;
}

}  // namespace lockstep::gmm
