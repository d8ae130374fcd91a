// A snapshot says whether the draws have begun, and then holds the sampling or else the warm-up.
#include "engine/hmc/chain_group.hpp"

#include <map>

#include "engine/hmc/report.hpp"

namespace lockstep::engine::hmc {

bool ChainGroup::restore_draws(const Snapshot& state, kernels::Key key) {
  Archive archive(state);
  uint8_t has_begun = 0;
  if (!state.empty()) archive(has_begun);
  if (has_begun == 0) return false;
  const int chains = plan_.sampler.chains;
  const std::vector<double> blank(static_cast<size_t>(chains) * plan_.dimension);
  begin_draws({chains, plan_.dimension, key, 0, blank, blank});
  sampling_->serialise(archive);
  return true;
}

void ChainGroup::begin_warmup(std::shared_ptr<Warmup> warmup, const Snapshot& state) {
  warmup_ = std::move(warmup);
  if (state.empty() || warmup_->chains().transitions > 0) return;
  Archive archive(std::span{state}.subspan(sizeof(uint8_t)));
  warmup_->serialise(archive);
}

void ChainGroup::begin_draws(Chains chains) {
  sampling_ = std::make_unique<Sampling>(std::move(chains), plan_.sampling, plan_.probes);
}

void ChainGroup::advance(std::span<ChainGroup* const> groups, SegmentRunner& runner,
                         const kernels::RunChains& run_chains, int draws,
                         const kernels::StopSignal& stop) {
  std::vector<ChainTask> tasks;
  std::map<const Warmup*, int> user_counts;
  for (const ChainGroup* group : groups) {
    if (group->warmup_ && user_counts[group->warmup_.get()]++ == 0) {
      tasks.push_back(group->task(*group->warmup_));
    }
  }
  runner.run(tasks, run_chains, stop);

  tasks.clear();
  for (ChainGroup* group : groups) {
    if (group->warmup_ && group->warmup_->transitions_left() <= 0) {
      const std::shared_ptr<Warmup> warmup = std::move(group->warmup_);
      group->begin_draws(warmup->tuned_chains(group->plan_.sampler));
      // Those that shared a warm-up share its time.
      group->sampling_->seconds = warmup->seconds / user_counts[warmup.get()]--;
      warmup->seconds -= group->sampling_->seconds;
    }
    if (!group->sampling_) continue;
    group->sampling_->pause_at(std::min(draws, group->pause()));
    tasks.push_back(group->task(*group->sampling_));
  }
  runner.run(tasks, run_chains, stop);
}

Evaluation ChainGroup::evaluate() const {
  using enum Evaluation::State;
  if (!can_diagnose() || sampling_->transitions_left() > 0) return {};
  const Mixing mixing = sampling_->mixing();
  const Chains& chains = sampling_->chains();
  Evaluation evaluation{.state = sampling_->drawn() >= pause() ? kPaused : kUnfinished,
                        .reason = failure_of(mixing, chains, plan_.stuck_fraction),
                        .metrics = sampler_metrics(mixing, chains, plan_.sampler.target_acceptance),
                        .curves = {{"log_density"}, {"acceptance"}},
                        .seconds = sampling_->seconds};
  if (sampling_->drawn() == plan_.sampling.draws) evaluation.state = kComplete;
  if (!evaluation.reason.empty()) evaluation.state = kFailed;
  if (!std::isfinite(mixing.log_density.mean)) {
    evaluation.state = kFailed;
    evaluation.reason = "the log density was not a finite number where a chain started";
    return evaluation;
  }
  for (const auto& [log_density, acceptance] : sampling_->curve()) {
    evaluation.curves[0].values.push_back(log_density);
    evaluation.curves[1].values.push_back(acceptance);
  }
  return evaluation;
}

Snapshot ChainGroup::save() const {
  Archive archive;
  uint8_t has_begun = sampling_ ? 1 : 0;
  archive(has_begun);
  if (sampling_) sampling_->serialise(archive);
  if (warmup_) warmup_->serialise(archive);
  return archive.take_bytes();
}

const Sampling& ChainGroup::sampling() const {
  if (!can_diagnose()) throw std::invalid_argument("the chains have too few draws for a model");
  return *sampling_;
}

int ChainGroup::pause() const {
  const auto draws = static_cast<int>(std::lround(plan_.pause_fraction * plan_.sampling.draws));
  return std::max({draws, sampling_->min_draws_to_diagnose(), kDrawsToCompare});
}

}  // namespace lockstep::engine::hmc
