#include "engine/families/bnn/scores.hpp"

#include <numeric>

#include "base/statistics.hpp"
#include "engine/evaluation/scorer.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/hmc/report.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr double kTailOfInterval = 0.05;
constexpr double kAtTheFloor = 1.3;  // A noise further above its floor hardly depends on it.
constexpr double kNoticeableShift = 1.0 / 3;

// Returns the level of the narrowest central interval that holds the truth. A positive target's
// intervals end at 0 if they would go below it.
double level_holding(const NetworkSample& sample, const NoiseMixture& mixture, double truth) {
  const double above_median = mixture.cdf(truth) - 0.5;
  const bool is_at_end = sample.encoding.target.regression.is_positive && truth == 0;
  return is_at_end && above_median > 0 ? 0 : std::fmin(2 * std::abs(above_median), 1);
}

// `covered` is laid out like the predictions.
void add_coverages(const Predictions& predictions, std::span<const double> covered,
                   std::span<const double> weights, Metrics& metrics) {
  constexpr size_t kFifths = 5;
  const size_t rows = weights.size();
  const size_t width = predictions.width;
  std::vector<double> fifths;
  double inside = 0;
  for (size_t k = 0; k < width; ++k) {
    std::vector<size_t> order = evenly_spaced(rows, rows);
    std::ranges::stable_sort(order, {},
                             [&](size_t e) { return std::fmin(predictions.row(e)[k], HUGE_VAL); });
    for (size_t fifth = 0; fifth < kFifths; ++fifth) {
      std::array<double, 2> sums{};
      for (size_t i = fifth * rows / kFifths; i < (fifth + 1) * rows / kFifths; ++i) {
        sums[0] += weights[order[i]] * covered[order[i] * width + k];
        sums[1] += weights[order[i]];
      }
      inside += sums[0] / static_cast<double>(width);
      if (sums[1] > 0) fifths.push_back(sums[0] / sums[1]);
    }
  }
  metrics.push_back({"coverage_90", inside / std::accumulate(weights.begin(), weights.end(), 0.0)});
  if (fifths.empty()) return;
  metrics.push_back({"coverage_90_min", std::ranges::min(fifths)});
  metrics.push_back({"coverage_90_max", std::ranges::max(fifths)});
}

double median_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values.empty() ? NAN : quantile_of(values, 0.5);
}

}  // namespace

std::vector<MetricInfo> declare_metrics(Task task) {
  using enum Direction;
  std::vector<MetricInfo> all = hmc::declare_metrics();
  all.push_back({"log_predictive_density", kMaximise,
                 "The mean over the events of the logarithm of the posterior's mean likelihood, in "
                 "the target's units."});
  all.push_back({"rerun_shift", kNone,
                 "How far new chains would move the median event's prediction, in units of "
                 "its `sd_model`."});
  if (task == Task::kRegression) {
    all.insert(all.end(),
               {{"rerun_interval_shift", kNone,
                 "Likewise for the ends of its 90% interval, in units of the interval's width."},
                {"noise_over_floor", kNone,
                 "An inferred noise's mean divided by its floor; the lowest among the targets."},
                {"coverage_90", kNone,
                 "The fraction of targets inside their central 90% predictive interval.", 0, 1},
                {"coverage_90_min", kNone,
                 "The lowest such fraction among the fifths of the predictions.", 0, 1},
                {"coverage_90_max", kNone, "The highest.", 0, 1}});
  }
  std::ranges::move(supervised_metrics(task), std::back_inserter(all));
  return all;
}

bool needs_events(std::string_view metric) {
  return !contains(names_of(hmc::declare_metrics()), metric);
}

Metrics predictive_metrics(const NetworkSample& sample, const Sample& events) {
  const size_t width = sample.width();
  Predictions means{width, std::vector<double>(events.size() * width)};
  std::vector<double> log_densities(events.size());
  std::vector<double> covered(means.values.size());
  sample.for_each_row(events.features, [&](size_t row, const RowDraws& draws) {
    std::vector<double> logarithms(draws.count);
    for (size_t k = 0, i = row * width; k < width; ++k, ++i) {
      means.values[i] = Moments::of(draws.of(k)).mean;
      if (!sample.regresses()) continue;
      draws.mixture(k).add_log_densities(events.targets[i], logarithms);
      covered[i] =
          level_holding(sample, draws.mixture(k), events.targets[i]) <= 1 - 2 * kTailOfInterval ? 1
                                                                                                : 0;
    }
    if (sample.regresses()) log_densities[row] = log_mean_exp(logarithms);
  });
  Metrics metrics = Scorer(sample.encoding.target, events, means).score();
  if (!sample.regresses()) {
    metrics.push_back({"log_predictive_density", -value_of(metrics, "log_loss")});
    return metrics;
  }
  const std::vector<double>& weights = events.weights;
  metrics.push_back(
      {"log_predictive_density",
       std::inner_product(weights.begin(), weights.end(), log_densities.begin(), 0.0) /
           std::accumulate(weights.begin(), weights.end(), 0.0)});
  add_coverages(means, covered, weights, metrics);
  return metrics;
}

// Two whole runs differ by 1 / sqrt(2) of what two halves do.
Metrics rerun_metrics(const NetworkSample& sample, const Table& features) {
  const size_t width = sample.width();
  const size_t half = sample.draws.chains / 2 * (sample.draws.size() / sample.draws.chains);
  if (half == 0) return {};
  std::vector<double> shifts(features.rows() * width);
  std::vector<double> end_shifts = shifts;
  sample.for_each_row(features, [&](size_t row, const RowDraws& draws) {
    for (size_t k = 0, i = row * width; k < width; ++k, ++i) {
      const std::span<const double> values = draws.of(k);
      shifts[i] =
          std::abs(Moments::of(values.first(half)).mean - Moments::of(values.last(half)).mean) /
          Moments::of(values).sd * M_SQRT1_2;
      if (!sample.regresses()) continue;
      const auto ends_from = [&](size_t first) {
        const NoiseMixture own = draws.mixture(k).part(first, half);
        return Extent{own.quantile(kTailOfInterval), own.quantile(1 - kTailOfInterval)};
      };
      const Extent a = ends_from(0);
      const Extent b = ends_from(draws.count - half);
      end_shifts[i] = (std::abs(a.low - b.low) + std::abs(a.high - b.high)) /
                      (a.high - a.low + b.high - b.low) * M_SQRT1_2;
    }
  });
  Metrics metrics{{"rerun_shift", median_of(shifts)}};
  if (!sample.regresses()) return metrics;
  metrics.push_back({"rerun_interval_shift", median_of(end_shifts)});
  return metrics;
}

double lowest_mean_noise(const NetworkSample& sample, const Table& features) {
  const size_t rows = features.rows();
  std::vector<double> noises(sample.width() * rows);
  sample.for_each_row(features, [&](size_t row, const RowDraws& draws) {
    for (size_t k = 0; k < sample.width(); ++k) {
      noises[k * rows + row] = Moments::of(draws.mixture(k).scales).mean;
    }
  });
  const bool is_relative = sample.varying.shape == kernels::NoiseShape::kLogNormal;
  double lowest = HUGE_VAL;
  for (size_t k = 0; k < sample.width(); ++k) {
    const double unit = is_relative ? 1 : sample.encoding.output_scaling(k).unit;
    lowest = std::min(lowest, Moments::of(std::span(noises).subspan(k * rows, rows)).mean / unit);
  }
  return lowest;
}

Plot coverage_plot(const NetworkSample& sample, const Sample& events) {
  constexpr size_t kMaxCoveredEvents = 5000;
  constexpr int kLevels = 50;
  const Sample few = events.select(evenly_spaced(events.size(), kMaxCoveredEvents));
  const size_t width = sample.width();
  std::vector<double> levels(few.targets.size());
  sample.for_each_row(few.features, [&](size_t row, const RowDraws& draws) {
    for (size_t k = 0, i = row * width; k < width; ++k, ++i) {
      levels[i] = level_holding(sample, draws.mixture(k), few.targets[i]);
    }
  });
  Plot plot{.section = hmc::kPlotSection,
            .title = "Interval coverage",
            .note =
                "On events that it did not train on. Below the dashed line, the predictive "
                "intervals are too narrow.",
            .x = {"level of the central interval"},
            .y = {"fraction of true values inside"},
            .series = {{Series::Kind::kGuide, "", {0, 1}, {0, 1}}}};
  for (size_t k = 0; k < width; ++k) {
    std::array<double, kLevels + 1> first_inside{};
    double total = 0;
    for (size_t e = 0; e < few.weights.size(); ++e) {
      first_inside.at(static_cast<size_t>(std::ceil(levels[e * width + k] * kLevels))) +=
          few.weights[e];
      total += few.weights[e];
    }
    Series& line =
        plot.series.emplace_back(Series{Series::Kind::kLine, sample.encoding.target.columns[k]});
    double inside = 0;
    for (int i = 0; i <= kLevels; ++i) {
      line.add(1.0 * i / kLevels, (inside += first_inside[i]) / total);
    }
  }
  return plot;
}

Names sample_warnings(const Metrics& metrics) {
  Names warnings = hmc::mixing_warnings(metrics, "a smaller network");
  const double shift = value_of(metrics, "rerun_shift");
  const std::string rerun = fmt::format(
      "chains of this network would move a typical prediction by {:.2f} of its sd_model.", shift);
  if (shift > kNoticeableShift) {
    warnings.push_back("New " + rerun + " Take more chains, or more time.");
  } else if (!warnings.empty() && !std::isnan(shift)) {
    warnings.front() += " Their halves still agree: new " + rerun;
  }
  if (value_of(metrics, "noise_over_floor") < kAtTheFloor) {
    warnings.emplace_back(
        "The noise is at its floor, so the targets are more exact than the model takes them to be. "
        "For a closer fit, lower space.noise_floor under precision: float32, with a longer "
        "warm-up.");
  }
  return warnings;
}

}  // namespace lockstep::engine::bnn
