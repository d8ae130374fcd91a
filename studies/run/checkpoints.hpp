// Checkpoints store the snapshots of long runs, so that an interrupt or a kill loses little.
#pragma once

#include "results/store/checkpoint_store.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

class Checkpoints {
 public:
  using Pack =
      std::function<std::unique_ptr<engine::Population>(std::span<const engine::Candidate>)>;

  Checkpoints(results::CheckpointStore store, const Study& study,
              const results::StudyRecord& record);

  // Packs the candidates, each from its last checkpoint, and advances them until they end or pause.
  // Their states are saved every search.checkpoint_seconds, and at `stop`.
  std::unique_ptr<engine::Population> train(const Pack& pack,
                                            std::span<const engine::Candidate> candidates,
                                            const kernels::StopSignal& stop, bool is_final_fit);
  // Call this once the run has nothing left to resume. An unfinished final fit with other settings
  // keeps its checkpoint.
  void clear();

 private:
  std::string name_of(const engine::Candidate& candidate, bool is_final_fit) const;

  results::CheckpointStore store_;
  double interval_;
  std::string study_key_, final_fit_key_;
  Names obsolete_;
};

}  // namespace lockstep::studies
