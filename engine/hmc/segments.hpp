// Runs groups of chains on a device, a leg at a time. Between legs their whole state is on the
// host, which adapts them, keeps their draws and may stop.
#pragma once

#include <vector>

#include "kernels/common/growing_memory.hpp"
#include "kernels/common/hmc/run_chains.hpp"

namespace lockstep::hmc {

using kernels::Trajectory;
using kernels::Transition;

// Chains of one target, and how they move.
struct Chains {
  int count = 0;
  int dimension = 0;
  kernels::Key key{};
  uint32_t transitions = 0;               // so far
  std::vector<double> positions, scales;  // [chain][dimension]
  Trajectory trajectory{};
};

// What one chain did in a leg.
struct Leg {
  std::span<const Transition> transitions;
  std::span<const double> draws;  // [transition][dimension]
  std::span<const double> ends;   // as in kernels::ChainJob, for a stage that adapts
};

// A part of a group's life.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual Chains& chains() = 0;
  virtual int transitions_left() const = 0;
  // If so, each leg is one transition.
  virtual bool adapts() const = 0;
  // A leg for each chain. The chains are still at their starts.
  virtual void absorb(std::span<const Leg> legs) = 0;

  double seconds = 0;  // its share of the time
};

struct Entrant {
  Stage* stage;
  int target;   // as kernels::ChainJob has it
  double cost;  // of a gradient, in any unit
};

class LegRunner {
 public:
  explicit LegRunner(kernels::Device& device)
      : device_(device), inputs_(device), outputs_(device) {}

  // The device memory that a chain needs at least.
  static size_t least_bytes(int dimension);

  // Until no stage has transitions left, or `stop`. How legs are cut changes no result.
  void run(std::vector<Entrant> entrants, const kernels::RunChains& run_chains,
           const kernels::StopSignal& stop);

 private:
  struct Booking;

  std::vector<Booking> book(std::span<const Entrant> entrants) const;
  void run_leg(std::span<const Booking> bookings, const kernels::RunChains& run_chains);
  void absorb(const Booking& booking) const;

  kernels::Device& device_;
  kernels::GrowingMemory inputs_, outputs_;
  std::vector<double> staged_;  // what goes to the device, and then what comes back
  double allowance_ = 0;        // each chain's work in a leg, as Entrant::cost counts
};

}  // namespace lockstep::hmc
