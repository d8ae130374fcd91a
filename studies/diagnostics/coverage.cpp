// This file measures how often a regression's intervals hold the true value.
#include "engine/models/ensemble.hpp"
#include "studies/diagnostics/findings.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kFifths = 5;
constexpr size_t kMinCoveredEvents = 5 * kFifths;
constexpr size_t kMaxCoveredEvents = 50000;
constexpr double kTabulatedLevel = 0.9;

struct Coverage {
  double fraction = 0, error = 0, width = 0;
};

class CoverageMeter {
 public:
  CoverageMeter(const SampleOutputs& unseen, const engine::Intervals& intervals)
      : intervals_(intervals) {
    const std::vector<size_t> rows = engine::evenly_spaced(unseen.size(), kMaxCoveredEvents);
    events_ = unseen.events.select(rows);
    predictions_ = unseen.predictions.select(rows);
    if (intervals.spread) spreads_ = intervals.spread->predictions(events_.features);
  }

  // Returns the coverage of the central interval in each fifth, and then in all events.
  std::vector<Coverage> measure(size_t target, double level) const {
    const engine::Predictions low = intervals_.quantiles(predictions_, spreads_, 0.5 - level / 2);
    const engine::Predictions high = intervals_.quantiles(predictions_, spreads_, 0.5 + level / 2);
    std::vector<size_t> order = engine::evenly_spaced(events_.size(), events_.size());
    std::ranges::stable_sort(order, {}, [&](size_t e) { return predictions_.row(e)[target]; });
    const auto among = [&](size_t begin, size_t end) {
      double total = 0;
      double squares = 0;
      Coverage found;
      for (const size_t e : std::span(order).subspan(begin, end - begin)) {
        const size_t i = e * predictions_.width + target;
        const double weight = events_.weights[e];
        total += weight;
        squares += weight * weight;
        found.width += weight * (high.values[i] - low.values[i]);
        if (events_.targets[i] >= low.values[i] && events_.targets[i] <= high.values[i]) {
          found.fraction += weight;
        }
      }
      return Coverage{found.fraction / total, std::sqrt(level * (1 - level) * squares) / total,
                      found.width / total};
    };
    std::vector<Coverage> found;
    found.reserve(kFifths + 1);
    for (size_t i = 0; i < kFifths; ++i) {
      found.push_back(among(i * order.size() / kFifths, (i + 1) * order.size() / kFifths));
    }
    found.push_back(among(0, order.size()));
    return found;
  }

 private:
  const engine::Intervals& intervals_;
  engine::Sample events_;
  engine::Predictions predictions_, spreads_;
};

engine::Plot coverage_plot(const Outputs& outputs, const CoverageMeter& meter, size_t target) {
  using enum engine::Series::Kind;
  const std::string& name = outputs.target.columns[target];
  engine::Plot plot{"Regression",
                    "Interval coverage",
                    name,
                    outputs.source() + " Below its dashed line, an interval is too narrow.",
                    {"fifth of the predictions, from the lowest"},
                    {.label = "fraction of true values inside", .range = Extent{0, 1}}};
  for (const double level : {0.5, kTabulatedLevel}) {
    engine::Series points{kPoints, fmt::format("{:g}% intervals", 100 * level)};
    const std::vector<Coverage> found = meter.measure(target, level);
    for (size_t i = 0; i < kFifths; ++i) {
      points.add(static_cast<double>(i + 1), found[i].fraction);
      points.errors.push_back(found[i].error);
    }
    plot.series.push_back({kGuide, "", {0.5, kFifths + 0.5}, {level, level}});
    plot.series.push_back(std::move(points));
  }
  return plot;
}

}  // namespace

void add_coverage(const Outputs& outputs, const engine::Intervals& intervals, Findings& findings) {
  if (outputs.unseen.size() < kMinCoveredEvents) return;
  const CoverageMeter meter(outputs.unseen, intervals);
  const Names& names = outputs.target.columns;
  engine::SummaryTable table{
      fmt::format("{:g}% intervals, on the {} events:", 100 * kTabulatedLevel, outputs.unseen_name),
      {{"target", "mean width", "coverage", "by fifth of the predictions"}}};
  for (size_t k = 0; k < std::min(names.size(), kMaxPlottedOutputs); ++k) {
    const std::vector<Coverage> found = meter.measure(k, kTabulatedLevel);
    Json& json = findings.json["coverage"][names[k]] = {{"level", kTabulatedLevel},
                                                        {"all", found.back().fraction},
                                                        {"mean_width", found.back().width}};
    Names fifths;
    fifths.reserve(kFifths);
    for (const Coverage& fifth : std::span(found).first(kFifths)) {
      fifths.push_back(fmt::format("{:.0f}%", 100 * fifth.fraction));
      json["fifths"].push_back(fifth.fraction);
    }
    table.rows.push_back(
        {names[k], fmt::format("{:.4g}", found.back().width),
         fmt::format("{:.1f}% ± {:.1f}", 100 * found.back().fraction, 100 * found.back().error),
         join(fifths)});
    findings.plots.push_back(coverage_plot(outputs, meter, k));
  }
  findings.tables.push_back(std::move(table));
}

}  // namespace lockstep::studies
