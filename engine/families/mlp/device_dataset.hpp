// The MLP family keeps its events on a device, once for each preprocessing, fold and fraction.
#pragma once

#include <list>

#include "engine/data/encoding.hpp"
#include "engine/device_arena.hpp"
#include "engine/family.hpp"
#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::mlp {

struct Viewpoint {
  PreprocessingChoice preprocessing;
  int fold = 0;
  double events = 1;  // It is a fraction of the fold's training events.

  static Viewpoint of(const Candidate& candidate);
  bool operator==(const Viewpoint&) const = default;
};

struct EncodedEvents {
  Encoding encoding;
  EncodedSample train, validation;
};

// A DeviceDataset holds the events of one key, and the kernels that train on them.
class Workshop {
 public:
  // The prototype needs no events. Throws kernels::MemoryCapError if they do not fit.
  Workshop(kernels::Device& device, EncodedEvents events, kernels::MlpProblem outline);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  const Encoding& encoding() const { return encoding_; }
  const kernels::MlpProblem& problem() const { return problem_; }
  kernels::MlpKernels& kernels() const { return *kernels_; }

 private:
  Encoding encoding_;
  kernels::MlpProblem problem_;
  DeviceSample train_, validation_;
  std::unique_ptr<kernels::MlpKernels> kernels_;
};

using WorkshopPointer = std::shared_ptr<const Workshop>;

// The cache builds datasets as they are asked for, and keeps the latest within a memory budget.
class Workshops {
 public:
  // Builds the first. If the options allow no other, the events give up their memory to it.
  Workshops(Events events, Arena& arena, const TrainerOptions& options,
            kernels::MlpProblem outline);

  WorkshopPointer get(const Viewpoint& viewpoint);
  // Returns null if the dataset would have to be built, and those in use leave no room for it.
  WorkshopPointer get_if_room(const Viewpoint& viewpoint);
  // Frees those that are not in use.
  void drop_idle() { trim(0); }

 private:
  struct Entry {
    Viewpoint viewpoint;
    WorkshopPointer workshop;
    size_t bytes;
  };

  WorkshopPointer find(const Viewpoint& viewpoint);
  // Drops idle ones until the rest take less than `bytes`. Returns whether they do.
  bool trim(size_t bytes);
  EncodedEvents encode(const Viewpoint& viewpoint);
  WorkshopPointer build(const Viewpoint& viewpoint);

  Events events_;
  Arena& arena_;
  uint64_t seed_;
  Edition edition_;
  kernels::MlpProblem outline_;
  bool has_one_viewpoint_;
  size_t allowance_;
  std::list<Entry> entries_;  // The most recently used comes first.
};

}  // namespace lockstep::mlp
