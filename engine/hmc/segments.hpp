// A SegmentRunner runs groups of chains on a device, one segment of transitions at a time. Between
// segments their whole state is on the host, which adapts them, keeps their draws and may stop.
#pragma once

#include <vector>

#include "kernels/common/growing_memory.hpp"
#include "kernels/common/hmc/run_chains.hpp"

namespace lockstep::hmc {

using kernels::Trajectory;
using kernels::Transition;

// These chains have one target and one trajectory.
struct Chains {
  int count = 0;
  int dimension = 0;
  kernels::Key key{};
  uint32_t transitions = 0;               // Each chain has made so many.
  std::vector<double> positions, scales;  // [chain][dimension]
  Trajectory trajectory{};
};

// One chain did this in one launch.
struct Leg {
  std::span<const Transition> transitions;
  std::span<const double> draws;  // [transition][dimension]
  std::span<const double> ends;   // A phase that adapts gets kernels::ChainJob::ends here.
};

// A phase is the warm-up or the sampling of a group of chains.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual Chains& chains() = 0;
  virtual int transitions_left() const = 0;
  // If it adapts, each segment is one transition.
  virtual bool adapts() const = 0;
  // Takes a segment for each chain. chains() still holds the positions from before them.
  virtual void absorb(std::span<const Leg> legs) = 0;

  double seconds = 0;  // This much of the runner's time was spent on it.
};

struct Entrant {
  Stage* stage;
  int target;   // It is passed on as kernels::ChainJob::target.
  double cost;  // It is the cost of a gradient, in any unit.
};

class LegRunner {
 public:
  explicit LegRunner(kernels::Device& device)
      : device_(device), inputs_(device), outputs_(device) {}

  // Returns the device memory that a chain needs at least.
  static size_t least_bytes(int dimension);

  // Runs until every phase ends or `stop` is raised. The segments' lengths change no result.
  void run(std::vector<Entrant> entrants, const kernels::RunChains& run_chains,
           const kernels::StopSignal& stop);

 private:
  struct Booking;

  std::vector<Booking> book(std::span<const Entrant> entrants) const;
  void run_leg(std::span<const Booking> bookings, const kernels::RunChains& run_chains);
  void absorb(const Booking& booking) const;

  kernels::Device& device_;
  kernels::GrowingMemory inputs_, outputs_;
  std::vector<double> staged_;  // It holds what goes to the device, and then what comes back.
  // A chain does this much work in a segment, in the unit of ChainTask::cost.
  double allowance_ = 0;
};

}  // namespace lockstep::hmc
