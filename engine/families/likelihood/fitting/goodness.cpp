#include "engine/families/likelihood/fitting/goodness.hpp"

#include <numeric>

#include "base/statistics.hpp"

namespace lockstep::engine::likelihood {
namespace {

// Returns the model's integral in a channel, up to a value of an observable.
double integral_below(const Description& description, const HostDensity& density,
                      const Goodness& test, double x) {
  double sum = 0;
  for (int t = 0; t < description.formula.term_count; ++t) {
    if (description.channel_of_term(t) != test.channel) continue;
    sum += density.integral_in(t, test.observable, {description.formula.low[test.observable], x});
  }
  return sum;
}

// Returns each bin's upper edge. Where a PDF is flat in steps, no edge splits one.
std::vector<double> upper_edges(const Description& description, const HostDensity& density,
                                const Goodness& test, double total, int bins) {
  constexpr int kBisections = 40;
  const Extent range{description.formula.low[test.observable],
                     description.formula.high[test.observable]};
  const double step = (range.high - range.low) / description.steps_of(test.observable);
  std::vector<double> edges;
  double below = 0;
  for (int bin = 1; bin < bins; ++bin) {
    Extent bracket = range;
    for (int i = 0; i < kBisections; ++i) {
      const double middle = std::midpoint(bracket.low, bracket.high);
      (integral_below(description, density, test, middle) < total * bin / bins ? bracket.low
                                                                               : bracket.high) =
          middle;
    }
    const double edge = std::isinf(step)
                            ? bracket.low
                            : range.low + step * std::round((bracket.low - range.low) / step);
    const double integral = integral_below(description, density, test, edge);
    if (std::min(integral - below, total - integral) < total / bins / 2) continue;
    edges.push_back(edge);
    below = integral;
  }
  edges.push_back(range.high);
  return edges;
}

}  // namespace

// An unbinned fit takes less than one degree of freedom for each parameter (Chernoff and Lehmann,
// 1954). None is taken here but the total's, so a p-value errs on the high side.
std::vector<Goodness> goodness_of_fit(const Description& description, const HostDensity& density,
                                      const EventColumns& events, double unit, bool has_counts) {
  constexpr double kEventsPerBin = 8;
  constexpr double kMaxBins = 100;
  const auto observables = static_cast<int>(description.observables.size());
  double weight = 0;
  for (int row = 0; row < events.count; ++row) weight += events.weight(row);
  std::vector<Goodness> tests;
  for (int index = 0; index < description.channel_count() * observables; ++index) {
    Goodness test{index / observables, index % observables};
    const double total =
        integral_below(description, density, test, description.formula.high[test.observable]);
    const double expected = description.is_extended() ? total : weight;
    const double count = expected / unit;
    if (!(count >= 2 * kEventsPerBin)) continue;
    const std::vector<double> edges = upper_edges(
        description, density, test, total,
        static_cast<int>(std::min({2 * std::pow(count, 0.4), count / kEventsPerBin, kMaxBins})));
    test.bins = static_cast<int>(edges.size());
    if (test.bins < 2) continue;
    std::vector<double> sums(test.bins);
    std::vector<double> squares(test.bins);
    for (int row = 0; row < events.count; ++row) {
      const Event event = events.event(row);
      if (description.channel_of(event) != test.channel) continue;
      const auto bin =
          std::upper_bound(edges.begin(), edges.end() - 1, event[test.observable]) - edges.begin();
      sums[bin] += events.weight(row);
      squares[bin] += kernels::square(events.weight(row));
    }
    double below = 0;
    for (int bin = 0; bin < test.bins; ++bin) {
      const double integral = integral_below(description, density, test, edges[bin]);
      const double each = expected * (integral - std::exchange(below, integral)) / total;
      // The events that a bin lacks, or has too many of, count with the typical weight.
      const double variance = has_counts ? each : squares[bin] + unit * (each - sums[bin]);
      test.chi_squared += kernels::square(sums[bin] - each) / std::max(variance, unit * each / 4);
    }
    test.p_value = chi_squared_tail(test.chi_squared, test.bins - 1);
    tests.push_back(test);
  }
  return tests;
}

}  // namespace lockstep::engine::likelihood
