#include "tools/bench/sweeps.hpp"

#include <bit>

#include "engine/families/mlp/parameters.hpp"
#include "tools/bench/networks.hpp"
#include "tools/bench/workloads.hpp"

namespace lockstep::bench {
namespace {

constexpr int kInputs = 35;

// A point's work is cut to these numbers of connection updates, so that a sweep takes seconds.
constexpr size_t kUpdatesByWidth = 3'000'000'000'000;
constexpr size_t kUpdatesAlone = 20'000'000'000;
constexpr size_t kUpdatesByPopulation = 1'200'000'000'000;
constexpr size_t kMostConnections = 150'000'000;

Layers usual_shape() { return {64, 32}; }
Layers two_layers(size_t width) { return {static_cast<int>(width), static_cast<int>(width)}; }

size_t connections(Layers widths) {
  widths.insert(widths.begin(), kInputs);
  widths.push_back(1);
  return mlp::Architecture{widths}.parameters();
}

// The rule is an easy one, and the rate suits the width, because a point may have only 16 steps.
Exercise exercise(const Layers& hidden, size_t networks, size_t events, size_t epochs) {
  const double rate = 0.2 / hidden.front();
  return {.events = {.rule = Rule::kSign,
                     .inputs = kInputs,
                     .training = events,
                     .validation = std::clamp<size_t>(events / 32, 128, 1000)},
          .networks =
              trained_alike({networks, hidden}, {.lowest_rate = rate / 2, .highest_rate = rate}),
          .bars = {{1, 0.9}},
          .epochs = static_cast<int>(epochs)};
}

// Eight epochs of 8,192 events, or as few as one of 1,024.
Exercise within(size_t updates, const Layers& hidden, size_t networks) {
  const size_t affordable = std::bit_floor(updates / (networks * connections(hidden)));
  const size_t visits = std::clamp<size_t>(affordable, 1024, 65536);
  const size_t events = std::min<size_t>(visits, 8192);
  return exercise(hidden, networks, events, visits / events);
}

Exercise by_width(size_t width, size_t scale) {
  const Layers hidden = two_layers(width);
  size_t networks = kGpuPopulation;
  while (networks * connections(hidden) > kMostConnections) networks /= 2;
  return within(kUpdatesByWidth / scale, hidden, networks / scale);
}

Exercise by_width_alone(size_t width, size_t /*scale*/) {
  return within(kUpdatesAlone, two_layers(width), 1);
}

Exercise by_population(size_t networks, size_t scale) {
  return within(kUpdatesByPopulation / scale, usual_shape(), networks);
}

Exercise by_events(size_t events, size_t scale) {
  return exercise(usual_shape(), kGpuPopulation / 4 / scale, events, 2);
}

}  // namespace

const std::vector<Sweep>& sweeps() {
  static const std::vector<Sweep> all{{"width", 8, 2048, by_width},
                                      {"width-alone", 8, 2048, by_width_alone},
                                      {"population", 1, 16384, by_population},
                                      {"events", 1024, 2097152, by_events}};
  return all;
}

}  // namespace lockstep::bench
