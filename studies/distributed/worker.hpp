// This file holds what a rank does to train its part of a population.
#pragma once

#include <map>
#include <set>

#include "studies/distributed/messages.hpp"

namespace lockstep::studies::distributed {

// A WorkerState is one rank's part of a population. Its latest candidates stay on the device. The
// snapshots and models of earlier ones wait on the host.
class WorkerState {
 public:
  // The trainer must outlive it.
  WorkerState(engine::Trainer& trainer, const Study& study);

  std::vector<engine::Evaluation> train(const Batch& batch, const kernels::StopSignal& stop);
  // These two take an index in the whole population, which is also the key of both maps.
  engine::Snapshot save(size_t member) const;
  std::vector<uint8_t> stored_model(size_t member) const;
  void reset();

 private:
  struct Offloaded {
    engine::Snapshot state;
    std::unique_ptr<engine::Model> model;
  };
  struct Packed {
    size_t index;
    bool has_model;
    double score = 0;
  };

  // Where a trial is one candidate and the best keep their models, only so many can be asked for.
  struct ModelFilter {
    engine::MetricInfo objective;
    size_t count;
    std::multiset<double> best;  // These are the oriented scores of this population so far.

    double score_of(const engine::Evaluation& evaluation) const;
  };

  void offload();

  engine::Trainer& trainer_;
  bool keeps_states_ = false;
  std::optional<ModelFilter> filter_;
  std::map<size_t, Offloaded> offloaded_;
  std::map<size_t, Packed> packed_;
  std::unique_ptr<engine::Population> population_;
};

// Runs on each rank but 0, and answers requests until kExit. Every error goes to rank 0, including
// those of `start`.
void serve(Transport& transport, const std::function<StartedStudy(const ResumeState&)>& start);

}  // namespace lockstep::studies::distributed
