#include "studies/diagnostics/cut_scan.hpp"

namespace lockstep {

std::vector<CutPoint> scan_of(const SampleOutputs& sample, size_t signal) {
  constexpr double kVisibleStep = 0.01;
  constexpr double kVisibleGrowth = 0.1;  // This relative step shows on a logarithmic axis.
  struct Event {
    double probability;
    kernels::Selected weight;
  };
  std::vector<Event> events;
  events.reserve(sample.size());
  kernels::Selected total;
  for (size_t e = 0; e < sample.size(); ++e) {
    if (std::isnan(sample.at(e, signal))) continue;
    const bool is_signal = static_cast<size_t>(sample.events.targets[e]) == signal;
    const double weight = sample.events.weights[e];
    events.push_back({sample.at(e, signal), {is_signal ? weight : 0, is_signal ? 0 : weight}});
    (is_signal ? total.signal : total.background) += weight;
  }
  if (!(std::min(total.signal, total.background) > 0)) return {};
  std::ranges::sort(events, std::greater{}, &Event::probability);

  std::vector<CutPoint> points{{1, {}}};
  CutPoint before = points.back();
  CutPoint now = before;
  for (size_t i = 0; i < events.size(); ++i) {
    now.cut = events[i].probability;
    now.kept.signal += events[i].weight.signal / total.signal;
    now.kept.background += events[i].weight.background / total.background;
    now.background_squares += std::pow(events[i].weight.background / total.background, 2);
    const bool is_last = i + 1 == events.size();
    if (!is_last && events[i + 1].probability == now.cut) continue;
    const CutPoint last = points.back();
    const double growth = std::abs(now.kept.background - last.kept.background);
    const double step =
        std::max({growth, std::abs(now.kept.signal - last.kept.signal), last.cut - now.cut});
    if (is_last || step >= kVisibleStep ||
        growth > kVisibleGrowth * std::max(std::abs(last.kept.background), 1e-7)) {
      if (before.cut < last.cut) points.push_back(before);  // This keeps a corner sharp.
      points.push_back(now);
    }
    before = now;
  }
  return points;
}

}  // namespace lockstep
