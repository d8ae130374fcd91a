// A SegmentRunner runs groups of chains on a device, one segment of transitions at a time. Between
// segments their whole state is on the host, which adapts them, keeps their draws and may stop.
#pragma once

#include <functional>
#include <vector>

#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/hmc/run_chains.hpp"

namespace lockstep::engine::hmc {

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

// A probe is a function of the position whose mixing is diagnosed, beside the log density's.
struct ProbeSet {
  using Measure = std::function<void(std::span<const double> position, std::span<double> values)>;

  size_t count = 0;
  std::function<Measure()> make_measure;  // Each thread makes its own.
};

// One chain did this in one launch.
struct ChainSegment {
  std::span<const Transition> transitions;
  std::span<const double> draws;  // [transition][dimension]
  std::span<const double> ends;   // A phase that adapts gets kernels::ChainJob::ends here.
};

// A phase is the warm-up or the sampling of a group of chains.
class ChainPhase {
 public:
  virtual ~ChainPhase() = default;

  virtual Chains& chains() = 0;
  virtual int transitions_left() const = 0;
  // If it adapts, each segment is one transition.
  virtual bool adapts() const = 0;
  // Takes a segment for each chain. chains() still holds the positions from before them.
  virtual void consume(std::span<const ChainSegment> segments) = 0;

  double seconds = 0;  // This much of the runner's time was spent on it.
};

struct ChainTask {
  ChainPhase* phase;
  int target;   // It is passed on as kernels::ChainJob::target.
  double cost;  // It is the cost of a gradient, in any unit.
};

class SegmentRunner {
 public:
  explicit SegmentRunner(kernels::Device& device)
      : device_(device), inputs_(device), outputs_(device) {}

  // Returns the device memory that a chain needs at least.
  static size_t min_bytes(int dimension);

  // Runs until every phase ends or `stop` is raised. The segments' lengths change no result.
  void run(std::vector<ChainTask> tasks, const kernels::RunChains& run_chains,
           const kernels::StopSignal& stop);

 private:
  struct ScheduledTask;

  std::vector<ScheduledTask> make_schedule(std::span<const ChainTask> tasks) const;
  void run_segment(std::span<const ScheduledTask> schedule, const kernels::RunChains& run_chains);
  void consume(const ScheduledTask& scheduled) const;

  kernels::Device& device_;
  kernels::GrowableBuffer inputs_, outputs_;
  std::vector<double> staged_;  // It holds what goes to the device, and then what comes back.
  // A chain does this much work in a segment, in the unit of ChainTask::cost.
  double work_budget_ = 0;
};

}  // namespace lockstep::engine::hmc
