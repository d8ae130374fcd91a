// A Trainer is a family with its events on a device. It packs candidates into a Population, whose
// members advance together.
#pragma once

#include "engine/model.hpp"
#include "kernels/common/device.hpp"
#include "search/space/config.hpp"

namespace lockstep::engine {

using Bytes = std::vector<std::byte>;
// A snapshot is a candidate's whole state. Only its family can read it.
using Snapshot = Bytes;

// A candidate is one model to train: a configuration, with a fold and a seed.
struct Candidate {
  search::Config config;
  // This is empty for a fresh start. Another candidate's snapshot makes a clone, which may go on
  // under other hyperparameters as long as the model's shape is the same.
  Snapshot snapshot;
  int fold = 0;
  int seed =
      0;  // This numbers a trial's repeats. Each gets other random numbers, as each fold does.
  double step_fraction = 1;   // It pauses after this fraction of its steps.
  double event_fraction = 1;  // It sees this fraction of the training events.
  bool restarts = false;      // If set, it keeps the snapshot's weights and restarts at step 0.
};

struct Evaluation {
  enum class State { kUnfinished, kPaused, kComplete, kFailed };

  State state = State::kUnfinished;
  std::string reason;  // This says why it failed.
  Metrics metrics;     // These are the best so far. A failure may have none.
  std::vector<Curve> curves;
  double seconds = 0;
  // Under TrainerOptions::reports_held_out, this has each validation event's probability of its own
  // class, or its error in each target.
  std::vector<float> held_out;
  Predictions predictions;  // These are for the validation events, if they are asked for.
};

class Population {
 public:
  static constexpr int kToTheEnd = std::numeric_limits<int>::max();

  virtual ~Population() = default;

  // Trains each candidate until it has done `steps` in all, in the family's unit, or until it
  // pauses, ends or sees `stop`.
  virtual void advance(int steps, const kernels::StopSignal& stop) = 0;
  virtual std::vector<Evaluation> evaluate() = 0;
  virtual Snapshot save(size_t index) const = 0;
  virtual std::unique_ptr<Model> model(size_t index) const = 0;
};

// This asks another device for a range of work: the sums over some parts of the events, or the fits
// of some toys.
struct RangeRequest {
  enum class Kind { kSums, kToys };

  Kind kind = Kind::kSums;
  int first = 0;
  int end = 0;
  Bytes point;  // The work is done at this point, which only the family can read.
};

// These are other devices that have the same trainer and events.
class RangeWorkers {
 public:
  virtual ~RangeWorkers() = default;

  virtual size_t count() const = 0;
  // The request goes to that worker's DataParallel::sum_parts or FinalFitter::fit_toys. Its reply
  // must be received.
  virtual void request(size_t worker, RangeRequest request) = 0;
  virtual std::vector<double> receive(size_t worker) = 0;
};

struct FinalFitInput {
  std::shared_ptr<const Model> best_model;
  std::vector<Metrics> trials;      // Under reads_all_trials, every complete trial is here.
  double seconds_late = 0;          // The search has passed its time by so much.
  RangeWorkers* workers = nullptr;  // If there are any, they may take some of the toys.
};

// A trainer has this optional interface if its family has a final fit.
class FinalFitter {
 public:
  virtual ~FinalFitter() = default;

  // Returns a population of one. The candidate has the best trial's configuration.
  virtual std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                                     const FinalFitInput& input) = 0;
  // Answers the request of a final fit on another device. A family without toys makes none.
  virtual std::vector<double> fit_toys(const RangeRequest& request) = 0;
};

// A trainer has this optional interface if processes can share its sums over the events.
class DataParallel {
 public:
  virtual ~DataParallel() = default;

  // The workers take some of the parts from now on, and must outlive it. No result changes.
  virtual void distribute(RangeWorkers& workers) = 0;
  // Returns the sums as [part][sum].
  virtual std::vector<double> sum_parts(const RangeRequest& request) = 0;
};

struct KernelChoice {
  std::string name;       // This is empty if the family has only one kernel.
  size_t group_size = 1;  // So many such candidates train in the time of one, as in SIMD lanes.
};

class Trainer {
 public:
  virtual ~Trainer() = default;

  // Says how it computes, such as "cuda (NVIDIA H100), mixed precision". Trials repeat exactly
  // where this and the build are the same.
  virtual std::string description() const = 0;
  // Returns how many of the first candidates fit in memory together. It throws if none does.
  virtual size_t wave_capacity(std::span<const Candidate> candidates) = 0;
  // The trainer must outlive the population.
  virtual std::unique_ptr<Population> pack(std::span<const Candidate> candidates) = 0;
  virtual KernelChoice kernel_for(const Candidate& /*candidate*/) { return {}; }

  // A trainer that has one of these interfaces returns it here. One that wraps another forwards it.
  virtual FinalFitter* final_fitter() { return nullptr; }
  virtual DataParallel* data_parallel() { return nullptr; }
};

}  // namespace lockstep::engine
