// A snapshot says whether the draws have begun, and then holds the sampling or else the warm-up.
#include "engine/hmc/chain_group.hpp"

#include <map>

#include "engine/hmc/metrics.hpp"

namespace lockstep::hmc {

bool Group::restore_draws(const Snapshot& state, kernels::Key key) {
  Archive archive(state);
  uint8_t has_begun = 0;
  if (!state.empty()) archive(has_begun);
  if (has_begun == 0) return false;
  const int chains = plan_.sampler.chains;
  const std::vector<double> blank(static_cast<size_t>(chains) * plan_.dimension);
  begin_draws({chains, plan_.dimension, key, 0, blank, blank});
  sampling_->pass_through(archive);
  return true;
}

void Group::begin_warmup(std::shared_ptr<Warmup> warmup, const Snapshot& state) {
  warmup_ = std::move(warmup);
  if (state.empty() || warmup_->chains().transitions > 0) return;
  Archive archive(std::span{state}.subspan(sizeof(uint8_t)));
  warmup_->pass_through(archive);
}

void Group::begin_draws(Chains chains) {
  sampling_ = std::make_unique<Sampling>(std::move(chains), plan_.sampling, plan_.probes);
}

void Group::advance(std::span<Group* const> groups, LegRunner& runner,
                    const kernels::RunChains& run_chains, int draws,
                    const kernels::StopSignal& stop) {
  std::vector<Entrant> entrants;
  std::map<const Warmup*, int> sharers;
  for (const Group* group : groups) {
    if (group->warmup_ && sharers[group->warmup_.get()]++ == 0) {
      entrants.push_back(group->entrant(*group->warmup_));
    }
  }
  runner.run(entrants, run_chains, stop);

  entrants.clear();
  for (Group* group : groups) {
    if (group->warmup_ && group->warmup_->transitions_left() <= 0) {
      const std::shared_ptr<Warmup> warmup = std::move(group->warmup_);
      group->begin_draws(warmup->ready_for(group->plan_.sampler));
      // Those that shared a warm-up share its time.
      group->sampling_->seconds = warmup->seconds / sharers[warmup.get()]--;
      warmup->seconds -= group->sampling_->seconds;
    }
    if (!group->sampling_) continue;
    group->sampling_->pause_at(std::min(draws, group->pause()));
    entrants.push_back(group->entrant(*group->sampling_));
  }
  runner.run(entrants, run_chains, stop);
}

Evaluation Group::evaluate() const {
  using enum Evaluation::State;
  if (!can_judge() || sampling_->transitions_left() > 0) return {};
  const Mixing mixing = sampling_->mixing();
  const Chains& chains = sampling_->chains();
  Evaluation evaluation{.state = sampling_->drawn() >= pause() ? kPaused : kUnfinished,
                        .reason = failure_of(mixing, chains),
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
  for (const auto& [log_density, acceptance] : sampling_->phases()) {
    evaluation.curves[0].values.push_back(log_density);
    evaluation.curves[1].values.push_back(acceptance);
  }
  return evaluation;
}

Snapshot Group::save() const {
  Archive archive;
  uint8_t has_begun = sampling_ ? 1 : 0;
  archive(has_begun);
  if (sampling_) sampling_->pass_through(archive);
  if (warmup_) warmup_->pass_through(archive);
  return archive.take_bytes();
}

const Sampling& Group::sampling() const {
  if (!can_judge()) throw std::invalid_argument("the chains have too few draws for a model");
  return *sampling_;
}

int Group::pause() const {
  const auto draws = static_cast<int>(std::lround(plan_.pause_fraction * plan_.sampling.draws));
  return std::max({draws, sampling_->fewest_to_judge(), kDrawsToCompare});
}

}  // namespace lockstep::hmc
