#include "studies/dataset/toy.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr std::array kColumns{"pt1", "eta1", "pt2", "eta2", "delta_phi", "isolation", "weight"};

std::array<double, kColumns.size()> draw_event(bool is_signal, kernels::RandomSequence& random) {
  const auto exponential = [&](double mean) { return -mean * std::log(1 - random.uniform()); };
  const double mass = is_signal ? 125 + 12 * random.normal() : 50 + exponential(90);
  const double eta1 = 1.2 * random.normal();
  const double eta2 = eta1 + (is_signal ? 0.9 : 1.1) * random.normal();
  const double delta_phi = std::numbers::pi * (1 - 0.8 * std::pow(random.uniform(), 2));
  // For massless particles, mass^2 = 2 pt1 pt2 (cosh(eta1 - eta2) - cos(delta_phi)).
  const double mean_pt = mass / std::sqrt(2 * (std::cosh(eta1 - eta2) - std::cos(delta_phi)));
  const double imbalance = std::exp(0.4 * std::abs(random.normal()));
  const double isolation = exponential(is_signal ? 0.08 : 0.14);
  const double weight = (is_signal ? 0.5 : 1.0) * (0.75 + 0.5 * random.uniform());
  return {mean_pt * imbalance, eta1, mean_pt / imbalance, eta2, delta_phi, isolation, weight};
}

}  // namespace

Table generate_toy_events(size_t count, uint64_t seed) {
  Table table;
  for (const char* name : kColumns) table.columns.push_back({.name = name});
  Column label{.name = "label", .is_text = true, .levels = {"signal", "background"}};
  for (size_t event = 0; event < count; ++event) {
    kernels::RandomSequence random(seed, kernels::Stream::kToy, event);
    const auto values = draw_event(event % 2 == 0, random);
    for (size_t i = 0; i < values.size(); ++i) {
      table.columns[i].numbers.push_back(std::round(values[i] * 1e4) / 1e4);
    }
    label.codes.push_back(static_cast<int>(event % 2));
  }
  table.columns.push_back(std::move(label));
  return table;
}

}  // namespace lockstep::studies
