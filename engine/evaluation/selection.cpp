#include "engine/evaluation/selection.hpp"

#include <numeric>

namespace lockstep::engine {

Selection Selection::of(const Target& target, const Sample& sample,
                        const Predictions& predictions) {
  if (target.is_binary()) return {target, sample.without_features(), predictions};
  Selection two{{.columns = target.columns,
                 .classes = {"the backgrounds", target.classes[target.signal]},
                 .cuts = target.cuts,
                 .independent_of = target.independent_of},
                sample.without_features(),
                {2, std::vector<double>(2 * sample.size())}};
  const std::vector<double> sums = sample.class_weights(target.classes.size());
  for (size_t e = 0; e < sample.size(); ++e) {
    const auto label = static_cast<int>(sample.targets[e]);
    two.labels.targets[e] = label == target.signal ? 1 : 0;
    if (!target.yields.empty() && sums[label] > 0) {
      two.labels.weights[e] *= target.yields[label] / sums[label];
    }
    for (int k = 0; k < std::ssize(target.classes); ++k) {
      two.predictions.values[2 * e + (k == target.signal ? 1 : 0)] +=
          predictions.values[e * predictions.width + k];
    }
  }
  return two;
}

std::vector<size_t> Selection::order() const {
  std::vector<std::pair<double, size_t>> ranked(labels.size());
  for (size_t e = 0; e < ranked.size(); ++e) ranked[e] = {std::fmin(-probability(e), 0), e};
  std::ranges::sort(ranked);
  std::vector<size_t> events(ranked.size());
  std::ranges::transform(ranked, events.begin(), &std::pair<double, size_t>::second);
  return events;
}

double Selection::cut_keeping(double fraction, bool of_signal) const {
  const std::vector<size_t> events = order();
  double wanted = fraction * labels.class_weights(2)[of_signal ? target.signal : 1 - target.signal];
  size_t kept = 0;
  for (; kept < events.size() && wanted > 0; ++kept) {
    if (is_signal(events[kept]) == of_signal) wanted -= labels.weights[events[kept]];
  }
  return cut_after(events, kept);
}

// It lies halfway to the next event, so that rounding moves none across it.
double Selection::cut_after(std::span<const size_t> order, size_t kept) const {
  if (kept == order.size()) return 0;
  return std::midpoint(kept == 0 ? 1 : probability(order[kept - 1]), probability(order[kept]));
}

}  // namespace lockstep::engine
