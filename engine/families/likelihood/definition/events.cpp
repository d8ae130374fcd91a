#include "engine/families/likelihood/definition/events.hpp"

namespace lockstep::engine::likelihood {

Observed::Observed(const Description& description, const Table& table)
    : formula_(description.formula) {
  for (const Node& observable : description.observables) {
    columns_.push_back(&table.column(observable.text));
  }
  for (const Channel& channel : description.channels) {
    cuts_.push_back(&table.column(channel.cut.text));
  }
}

Event Observed::row(size_t index) const {
  Event event{};
  for (size_t o = 0; o < columns_.size(); ++o) event[o] = columns_[o]->numbers[index];
  if (cuts_.empty()) return event;
  const std::vector<size_t> channels = channels_of(index);
  event[columns_.size()] = channels.size() == 1 ? static_cast<double>(channels.front()) + 0.5 : NAN;
  return event;
}

std::vector<size_t> Observed::channels_of(size_t index) const {
  std::vector<size_t> channels;
  for (size_t c = 0; c < cuts_.size(); ++c) {
    if (std::abs(cuts_[c]->numbers[index]) > 0) channels.push_back(c);
  }
  return channels;
}

bool Observed::is_missing(size_t index) const {
  return std::ranges::any_of(columns_, [&](const Column* one) { return one->is_missing(index); });
}

bool Observed::is_inside(size_t index) const {
  const Event event = row(index);
  for (int o = 0; o < formula_.observables; ++o) {
    const double x = event[o];
    if (std::isnan(x) || x < formula_.low[o] || x > formula_.high[o] || formula_.gaps[o].hold(x)) {
      return false;
    }
  }
  return true;
}

std::vector<double> histograms_of(const Description& description, const Table& table,
                                  std::span<const double> weights) {
  const kernels::Formula& formula = description.formula;
  const Observed observed(description, table);
  std::vector<double> all;
  for (const auto& [o, channel, range] : description.histograms) {
    std::vector<double> counts(range.count);
    for (size_t row = 0; row < weights.size(); ++row) {
      const Event event = observed.row(row);
      if (!observed.is_inside(row) || description.channel_of(event) != channel) continue;
      counts[kernels::cell_at(
          (event[o] - formula.low[o]) * (range.count / (formula.high[o] - formula.low[o])),
          range.count)] += std::abs(weights[row]);
    }
    if (std::ranges::max(counts) == 0) std::ranges::fill(counts, 1);
    all.insert(all.end(), counts.begin(), counts.end());
  }
  return all;
}

EventColumns::EventColumns(const kernels::Formula& formula, int events)
    : observables(formula.observables), count(events) {
  cells.reserve((observables + 1) * stride());
  for (int o = 0; o <= observables; ++o) {
    cells.resize((o + 1) * stride(), o < observables ? formula.low[o] : 0);
  }
}

Event EventColumns::event(int row) const {
  Event event{};
  for (int o = 0; o < observables; ++o) event[o] = cells[o * stride() + row];
  return event;
}

void EventColumns::set(int row, const Event& event, double weight) {
  for (int o = 0; o < observables; ++o) cells[o * stride() + row] = event[o];
  cells[observables * stride() + row] = weight;
}

JointBins::JointBins(const Description& description)
    : description_(description), bins_(description.bins) {
  if (!description.channels.empty()) bins_.push_back(description.channel_count());
}

Event JointBins::centre_of(int bin) const {
  const kernels::Formula& formula = description_.formula;
  Event centre{};
  for (size_t o = bins_.size(); o-- > 0; bin /= bins_[o]) {
    centre[o] = std::lerp(formula.low[o], formula.high[o], (bin % bins_[o] + 0.5) / bins_[o]);
  }
  return centre;
}

double JointBins::volume() const {
  double product = 1;
  for (size_t o = 0; o < bins_.size(); ++o) {
    product *= (description_.formula.high[o] - description_.formula.low[o]) / bins_[o];
  }
  return product;
}

EventColumns JointBins::merged(const EventColumns& events) const {
  const kernels::Formula& formula = description_.formula;
  std::vector<double> weights(description_.bin_count());
  for (int row = 0; row < events.count; ++row) {
    const Event event = events.event(row);
    int bin = 0;
    for (size_t o = 0; o < bins_.size(); ++o) {
      bin = bin * bins_[o] + kernels::cell_at((event[o] - formula.low[o]) *
                                                  (bins_[o] / (formula.high[o] - formula.low[o])),
                                              bins_[o]);
    }
    weights[bin] += events.weight(row);
  }
  EventColumns filled(formula,
                      static_cast<int>(std::ssize(weights) - std::ranges::count(weights, 0)));
  for (int bin = 0, row = 0; row < filled.count; ++bin) {
    if (weights[bin] != 0) filled.set(row++, centre_of(bin), weights[bin]);
  }
  return filled;
}

}  // namespace lockstep::engine::likelihood
