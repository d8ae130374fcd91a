// Layout: the inputs are each group's positions and scales. The outputs are, chain by chain, its
//         draws, its ends and its transitions.
#include "engine/hmc/segments.hpp"

#include <cstring>

#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"

namespace lockstep::hmc {
namespace {

// A segment is long enough to hide a launch, and short enough to stop soon and to rebalance work.
constexpr double kSecondsOfLeg = 0.25;
constexpr double kFewestGradients = 32;  // A segment starts with an extra gradient and density.
constexpr double kMostGrowth = 8;
constexpr size_t kMostOutputBytes = size_t{64} << 20;
constexpr size_t kWorkPerByte = 4;  // This is the host's work to consume the output.

static_assert(sizeof(Transition) % sizeof(double) == 0);
constexpr size_t kTransitionNumbers = sizeof(Transition) / sizeof(double);

double work_of(const Entrant& entrant) {
  return entrant.cost * (entrant.stage->chains().trajectory.steps + 1);
}

}  // namespace

struct LegRunner::Booking {
  Entrant entrant;
  Chains* chains;
  int count;         // Each chain makes so many transitions.
  size_t input = 0;  // Its numbers start at these offsets.
  size_t output = 0;

  size_t draws() const { return static_cast<size_t>(count) * chains->dimension; }
  size_t ends() const { return entrant.stage->adapts() ? kernels::kEnds * chains->dimension : 0; }
  size_t stride() const { return draws() + ends() + count * kTransitionNumbers; }
  size_t input_end() const { return input + 2 * chains->positions.size(); }
  size_t output_end() const { return output + chains->count * stride(); }
  double work() const { return count * work_of(entrant); }
};

size_t LegRunner::least_bytes(int dimension) {
  return (3 + kernels::kEnds) * sizeof(double) * dimension + sizeof(Transition);
}

void LegRunner::run(std::vector<Entrant> entrants, const kernels::RunChains& run_chains,
                    const kernels::StopSignal& stop) {
  while (true) {
    std::erase_if(entrants, [](const Entrant& one) { return one.stage->transitions_left() <= 0; });
    if (entrants.empty() || stop.raised()) return;
    const Stopwatch clock;
    const std::vector<Booking> bookings = book(entrants);
    run_leg(bookings, run_chains);
    const double seconds = clock.seconds();
    double work = 0;
    for (const Booking& booking : bookings) work += booking.chains->count * booking.work();
    for (const Booking& booking : bookings) {
      booking.entrant.stage->seconds += seconds * booking.chains->count * booking.work() / work;
    }
    allowance_ = bookings.front().work() * std::min(kSecondsOfLeg / seconds, kMostGrowth);
  }
}

// Every chain gets about the same work, and the longest come first.
std::vector<LegRunner::Booking> LegRunner::book(std::span<const Entrant> entrants) const {
  double allowance = allowance_;
  size_t bytes_of_one = 0;
  for (const Entrant& entrant : entrants) {
    const Chains& chains = entrant.stage->chains();
    allowance = std::max({allowance, work_of(entrant), kFewestGradients * entrant.cost});
    bytes_of_one += chains.count * (chains.dimension * sizeof(double) + sizeof(Transition));
  }
  // Asking for the free memory is slow, so that waits until a leg would need more than it has.
  const bool would_grow = std::ranges::any_of(entrants, [&](const Entrant& entrant) {
    const double count =
        std::min<double>(entrant.stage->transitions_left(), allowance / work_of(entrant));
    return !entrant.stage->adapts() &&
           count * static_cast<double>(bytes_of_one) > static_cast<double>(outputs_.bytes());
  });
  const size_t room = std::max(outputs_.bytes(), would_grow ? device_.free_memory() / 4 : 0);
  const size_t fitting = std::min(room, kMostOutputBytes) / bytes_of_one;
  std::vector<Booking> bookings;
  for (const Entrant& entrant : entrants) {
    Stage& stage = *entrant.stage;
    const auto most = static_cast<double>(std::min<size_t>(stage.transitions_left(), fitting));
    const double count = stage.adapts() ? 1 : std::min(allowance / work_of(entrant), most);
    bookings.push_back({entrant, &stage.chains(), std::max(static_cast<int>(count), 1)});
  }
  std::ranges::stable_sort(bookings, std::greater{}, &Booking::work);
  for (size_t i = 1; i < bookings.size(); ++i) {
    bookings[i].input = bookings[i - 1].input_end();
    bookings[i].output = bookings[i - 1].output_end();
  }
  return bookings;
}

void LegRunner::run_leg(std::span<const Booking> bookings, const kernels::RunChains& run_chains) {
  const size_t input_count = bookings.back().input_end();
  const size_t output_count = bookings.back().output_end();
  staged_.resize(std::max({staged_.size(), input_count, output_count}));
  for (const Booking& booking : bookings) {
    double* scales = std::ranges::copy(booking.chains->positions, &staged_[booking.input]).out;
    std::ranges::copy(booking.chains->scales, scales);
  }
  const double* inputs = inputs_.holding<double>({staged_.data(), input_count});
  auto* outputs = outputs_.with_room_for<double>(output_count);

  std::vector<kernels::ChainJob> jobs;
  for (const Booking& booking : bookings) {
    const Chains& chains = *booking.chains;
    for (int chain = 0; chain < chains.count; ++chain) {
      const double* start = kernels::row_of(inputs + booking.input, chain, chains.dimension);
      double* draws = outputs + booking.output + chain * booking.stride();
      double* ends = draws + booking.draws();
      jobs.push_back({.target = booking.entrant.target,
                      .dimension = chains.dimension,
                      .key = chains.key,
                      .chain = static_cast<uint32_t>(chain),
                      .first = chains.transitions,
                      .count = booking.count,
                      .trajectory = chains.trajectory,
                      .start = start,
                      .scales = start + chains.positions.size(),
                      .draws = draws,
                      .transitions = reinterpret_cast<Transition*>(ends + booking.ends()),
                      .ends = booking.ends() > 0 ? ends : nullptr});
    }
  }
  run_chains(jobs);
  device_.download(staged_.data(), outputs, output_count * sizeof(double));
  in_parallel(bookings.size(), output_count * sizeof(double) * kWorkPerByte,
              [&](size_t i) { absorb(bookings[i]); });
}

void LegRunner::absorb(const Booking& booking) const {
  Chains& chains = *booking.chains;
  const size_t count = booking.count;
  std::vector<Transition> transitions(chains.count * count);
  std::vector<Leg> legs;
  for (int chain = 0; chain < chains.count; ++chain) {
    const std::span own(&staged_[booking.output + chain * booking.stride()], booking.stride());
    Transition* reports = &transitions[chain * count];
    std::memcpy(reports, &own[booking.draws() + booking.ends()], count * sizeof(Transition));
    legs.push_back({{reports, count},
                    own.first(booking.draws()),
                    own.subspan(booking.draws(), booking.ends())});
  }
  booking.entrant.stage->absorb(legs);
  auto position = chains.positions.begin();
  for (const Leg& leg : legs) {
    position = std::ranges::copy(leg.draws.last(chains.dimension), position).out;
  }
  chains.transitions += booking.count;
}

}  // namespace lockstep::hmc
