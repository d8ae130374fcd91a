// A ChainGroup is the chains of one trial. It runs their warm-up and then their draws.
#pragma once

#include "engine/family.hpp"
#include "engine/hmc/sampling.hpp"
#include "engine/hmc/warmup.hpp"

namespace lockstep::engine::hmc {

class ChainGroup {
 public:
  struct Plan {
    Settings sampler;
    SamplingPlan sampling;
    ProbeSet probes;
    int dimension;
    int target = 0;             // It is passed on as kernels::ChainJob::target.
    double pause_fraction = 1;  // It pauses after this fraction of its draws.
    double stuck_fraction = 0;  // It fails if more than this fraction of its chains are stuck.
  };

  explicit ChainGroup(Plan plan) : plan_(std::move(plan)) {}

  // One of these three starts it. The first returns false unless the snapshot's draws have begun.
  bool restore_draws(const Snapshot& state, kernels::Key key);
  // Groups may share a warm-up. One that has not begun takes the snapshot's state, if there is one.
  void begin_warmup(std::shared_ptr<Warmup> warmup, const Snapshot& state);
  void begin_draws(Chains chains);

  // Advances the groups as Population::advance does.
  static void advance(std::span<ChainGroup* const> groups, SegmentRunner& runner,
                      const kernels::RunChains& run_chains, int draws,
                      const kernels::StopSignal& stop);

  // The evaluation has the sampler's metrics once the group has paused or ended.
  Evaluation evaluate() const;
  Snapshot save() const;
  // Throws std::invalid_argument if it has too few draws for a model.
  const Sampling& sampling() const;

  bool can_diagnose() const {
    return sampling_ && sampling_->drawn() >= sampling_->min_draws_to_diagnose();
  }
  // It is then complete with the draws that it has, which must be enough to diagnose.
  void end_early() { sampling_->pause_at(plan_.sampling.draws = sampling_->drawn()); }

 private:
  int pause() const;
  ChainTask task(ChainPhase& phase) const {
    return {&phase, plan_.target, static_cast<double>(plan_.dimension)};
  }

  Plan plan_;
  std::shared_ptr<Warmup> warmup_;  // A group has either this or the next.
  std::unique_ptr<Sampling> sampling_;
};

}  // namespace lockstep::engine::hmc
