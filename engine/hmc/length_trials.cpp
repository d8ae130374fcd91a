#include "engine/hmc/length_trials.hpp"

#include <cmath>

namespace lockstep::engine::hmc {

LengthTrials::LengthTrials(Efficiency efficiency, ProbeSet probes, int chains)
    : efficiency_(efficiency),
      probes_(std::move(probes)),
      series_(chains * (probes_.count + 1)),
      counts_(kLengths),
      steps_(kLengths),
      jumps_(kLengths),
      changes_(kLengths * (probes_.count + 1)) {}

void LengthTrials::add(std::span<const ChainSegment> segments) {
  const size_t length = transitions_++ % kLengths;
  const ProbeSet::Measure measure = probes_.make_measure();
  std::vector<double> values(probes_.count + 1);
  for (auto series = series_.begin(); const ChainSegment& segment : segments) {
    const Transition& transition = segment.transitions[0];
    measure(segment.draws, std::span(values).first(probes_.count));
    values.back() = transition.log_density;
    for (size_t p = 0; p < values.size(); ++p, ++series) {
      const double change = values[p] - std::exchange(series->latest, values[p]);
      if (transitions_ > 1) changes_[length * values.size() + p] += change * change;
      const double before = values[p] - series->mean;
      series->mean += before / transitions_;
      series->squares += before * (values[p] - series->mean);
    }
    if (transitions_ == 1) continue;
    ++counts_[length];
    steps_[length] += transition.steps;
    jumps_[length] += transition.jump;
  }
}

double LengthTrials::best(double longest) const {
  int best = 0;
  for (int length = 1; length < kLengths; ++length) {
    if (efficiency_at(length) > efficiency_at(best)) best = length;
  }
  return steps_at(best, longest);
}

void LengthTrials::serialise(Archive& archive) {
  archive(transitions_, series_, counts_, steps_, jumps_, changes_);
}

double LengthTrials::steps_at(int length, double longest) {
  return std::max(longest / std::pow(3, length), 1.0);
}

// Draws with the autocorrelation r are each worth (1 - r) / (1 + r). That overrates very short
// trajectories, which leave the slow part of a series where it was, so a little is taken off.
double LengthTrials::efficiency_at(int length) const {
  constexpr double kUnreliableWorth = 0.05;
  if (efficiency_ == Efficiency::kJumpDistance) return jumps_[length] / steps_[length];
  const size_t width = probes_.count + 1;
  const auto chains = static_cast<double>(series_.size()) / static_cast<double>(width);
  double times = 0;
  for (size_t p = 0; p < width; ++p) {
    double variance = 0;
    for (size_t i = p; i < series_.size(); i += width) {
      variance += series_[i].squares / (transitions_ - 1) / chains;
    }
    const double change =
        std::fmin(changes_[length * width + p] / counts_[length] / variance / 2, 1);
    times += (2 - change) / change / static_cast<double>(width);
  }
  return (1 / times - kUnreliableWorth) * counts_[length] / steps_[length];
}

}  // namespace lockstep::engine::hmc
