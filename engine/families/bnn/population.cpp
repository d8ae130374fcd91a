#include "engine/families/bnn/population.hpp"

#include "base/system/parallel.hpp"
#include "engine/families/bnn/scores.hpp"
#include "engine/stop_when.hpp"

namespace lockstep::engine::bnn {

BnnPopulation::BnnPopulation(std::span<const Entry> entries, hmc::SegmentRunner& runner,
                             const Options& options)
    : seconds_(options.seconds), plan_(options.plan), runner_(runner) {
  struct Waiting {
    std::vector<std::pair<const Candidate*, ChainSpec>> trials;
    std::vector<hmc::ChainGroup*> groups;
  };
  std::map<DeviceDataset*, Waiting> for_warmups;
  members_.reserve(entries.size());
  for (const auto& [candidate, dataset, spec] : entries) {
    Member& member =
        members_.emplace_back(Member{dataset, spec, candidate->config.text("activation")});
    if (!spec.error.empty()) continue;
    member.group = std::make_unique<hmc::ChainGroup>(
        hmc::ChainGroup::Plan{spec.sampler, spec.plan(), dataset->probes_for(spec.posterior.shape),
                              spec.posterior.dimension(), static_cast<int>(groups_.size()),
                              candidate->step_fraction, options.stuck_fraction});
    groups_.push_back(member.group.get());
    posteriors_.push_back(spec.posterior);
    datasets_.push_back(dataset);
    const kernels::Key key = dataset->key_of(*candidate, spec.is_final);
    if (member.group->restore_draws(candidate->snapshot, key)) continue;
    if (spec.continues) {
      member.group->begin_draws(continue_chains(*options.best, key, spec.sampler.chains));
    } else {
      for_warmups[dataset].trials.emplace_back(candidate, spec);
      for_warmups[dataset].groups.push_back(groups_.back());
    }
  }
  for (const auto& [dataset, waiting] : for_warmups) {
    for (size_t i = 0; const auto& warmup : dataset->warmups_for(waiting.trials)) {
      waiting.groups[i]->begin_warmup(warmup, waiting.trials[i].first->snapshot);
      ++i;
    }
  }
}

void BnnPopulation::advance(int steps, const kernels::StopSignal& stop) {
  const auto is_over = [&] {
    return clock_.seconds() >= seconds_ &&
           std::ranges::all_of(groups_, &hmc::ChainGroup::can_diagnose);
  };
  hmc::ChainGroup::advance(groups_, runner_, std::bind_front(&BnnPopulation::run_chains, this),
                           steps, StopWhen([&] { return is_over() || stop.raised(); }));
  if (is_over()) std::ranges::for_each(groups_, &hmc::ChainGroup::end_early);
}

std::vector<Evaluation> BnnPopulation::evaluate() {
  // It is in bytes, as in_parallel counts work.
  constexpr size_t kWorkPerMember = size_t{1} << 22;
  std::vector<Evaluation> evaluations(members_.size());
  // With only a few members, each runs its own work in parallel instead.
  in_parallel(members_.size(),
              members_.size() < host_threads() ? 0 : members_.size() * kWorkPerMember,
              [&](size_t i) { evaluations[i] = evaluate_member(members_[i]); });
  return evaluations;
}

Snapshot BnnPopulation::save(size_t index) const {
  const Member& member = members_.at(index);
  Snapshot state = member.group ? member.group->save() : Snapshot();
  std::ranges::copy(plan_, std::back_inserter(state));
  return state;
}

std::unique_ptr<Model> BnnPopulation::model(size_t index) const {
  const Member& member = members_.at(index);
  if (!member.group) throw std::invalid_argument(member.spec.error);
  return std::make_unique<BnnModel>(sample_of(member), member.warnings);
}

void BnnPopulation::run_chains(std::span<const kernels::ChainJob> jobs) const {
  std::map<DeviceDataset*, std::vector<kernels::ChainJob>> by_dataset;
  for (const kernels::ChainJob& job : jobs) by_dataset[datasets_[job.target]].push_back(job);
  for (const auto& [dataset, own] : by_dataset) dataset->kernels().run(posteriors_, own);
}

NetworkSample BnnPopulation::sample_of(const Member& member) {
  const kernels::BnnPosterior& posterior = member.spec.posterior;
  const hmc::Sampling& sampling = member.group->sampling();
  return {.encoding = member.dataset->encoding(),
          .widths = member.spec.widths,
          .activation = member.activation,
          .infers_scales = posterior.scale_spread > 0,
          .fixed_noise = posterior.noises == 0 ? posterior.noise : 0,
          .varying = posterior.varying,
          .draws = sampling.kept(),
          .trajectory = sampling.chains().trajectory,
          .scales = sampling.chains().scales};
}

Evaluation BnnPopulation::evaluate_member(Member& member) {
  using enum Evaluation::State;
  if (!member.group) return {.state = kFailed, .reason = member.spec.error};
  Evaluation evaluation = member.group->evaluate();
  Metrics& metrics = evaluation.metrics;
  if (evaluation.state == kFailed || metrics.empty()) return evaluation;
  const NetworkSample sample = sample_of(member);
  const DeviceDataset& dataset = *member.dataset;
  if (dataset.validation().size() > 0) {
    std::ranges::move(predictive_metrics(sample, dataset.validation()),
                      std::back_inserter(metrics));
  }
  std::ranges::move(rerun_metrics(sample, dataset.typical_rows()), std::back_inserter(metrics));
  const double floor = member.spec.posterior.noise_floor;
  if (sample.regresses() && sample.fixed_noise == 0 && floor > 0) {
    metrics.push_back(
        {"noise_over_floor", lowest_mean_noise(sample, dataset.typical_rows()) / floor});
  }
  member.warnings = sample_warnings(metrics);
  return evaluation;
}

}  // namespace lockstep::engine::bnn
