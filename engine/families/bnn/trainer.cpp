// The trainer packs Bayesian networks into a population, with one group of chains for each.
#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "engine/families/bnn/device_dataset.hpp"
#include "engine/families/bnn/family.hpp"
#include "engine/families/bnn/model.hpp"
#include "engine/hmc/chain_group.hpp"

namespace lockstep::engine::bnn {
namespace {

// With a `best` model, the population is the final fit, whose chains go on from that model's.
class BnnPopulation final : public Population {
 public:
  BnnPopulation(DeviceDataset& dataset, std::span<const Candidate> candidates, const BnnModel* best)
      : dataset_(dataset) {
    members_.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      const ChainSpec spec = dataset.spec_of(candidate, best != nullptr);
      Member& member = members_.emplace_back(Member{spec, candidate.config.text("activation")});
      if (!spec.error.empty()) continue;
      member.group = make_group(spec, candidate, best);
      groups_.push_back(member.group.get());
      posteriors_.push_back(spec.posterior);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    const auto run_chains = [&](std::span<const kernels::ChainJob> jobs) {
      dataset_.kernels().run(posteriors_, jobs);
    };
    hmc::ChainGroup::advance(groups_, dataset_.runner(), run_chains, steps, stop);
  }

  std::vector<Evaluation> evaluate() override {
    // It is in bytes, as in_parallel counts work.
    constexpr size_t kWorkPerMember = size_t{1} << 22;
    std::vector<Evaluation> evaluations(members_.size());
    const auto evaluate_one = [&](size_t i) { evaluations[i] = evaluate_member(members_[i]); };
    // With only a few members, each runs its own work in parallel instead.
    in_parallel(members_.size(),
                members_.size() < host_threads() ? 0 : members_.size() * kWorkPerMember,
                evaluate_one);
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    const Member& member = members_.at(index);
    return member.group ? member.group->save() : Snapshot();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Member& member = members_.at(index);
    if (!member.group) throw std::invalid_argument(member.spec.error);
    return std::make_unique<BnnModel>(sample_of(member));
  }

 private:
  struct Member {
    ChainSpec spec;
    std::string activation;
    std::unique_ptr<hmc::ChainGroup> group;  // It is null if the spec has an error.
  };

  std::unique_ptr<hmc::ChainGroup> make_group(const ChainSpec& spec, const Candidate& candidate,
                                              const BnnModel* best) {
    auto group = std::make_unique<hmc::ChainGroup>(hmc::ChainGroup::Plan{
        spec.sampler, spec.plan(), dataset_.probes_for(spec.posterior.shape),
        spec.posterior.dimension(), static_cast<int>(posteriors_.size()), candidate.step_fraction});
    const kernels::Key key = dataset_.key_of(candidate, spec.is_final);
    if (group->restore_draws(candidate.snapshot, key)) return group;
    if (best != nullptr) {
      group->begin_draws(continue_chains(best->sample(), key, spec.sampler.chains));
    } else {
      group->begin_warmup(dataset_.warmup_for(candidate, spec), candidate.snapshot);
    }
    return group;
  }

  NetworkSample sample_of(const Member& member) const {
    const kernels::BnnPosterior& posterior = member.spec.posterior;
    const hmc::Sampling& sampling = member.group->sampling();
    const hmc::Chains& chains = sampling.chains();
    const bool regresses = dataset_.encoding().target.task == Task::kRegression;
    return {.encoding = dataset_.encoding(),
            .widths = member.spec.widths,
            .activation = member.activation,
            .infers_scales = posterior.scale_spread > 0,
            .fixed_noise = regresses && posterior.noises == 0 ? posterior.noise : 0,
            .draws = sampling.kept(),
            .trajectory = chains.trajectory,
            .scales = chains.scales};
  }

  void add_model_metrics(const Member& member, Metrics& metrics) const {
    const BnnModel model(sample_of(member));
    if (dataset_.validation().size() > 0) {
      std::ranges::move(model.score_of(dataset_.validation()), std::back_inserter(metrics));
    }
    const kernels::BnnPosterior& posterior = member.spec.posterior;
    if (posterior.noises == 0 || posterior.noise_floor == 0) return;
    metrics.push_back(
        {"noise_over_floor", model.sample().min_standardised_noise() / posterior.noise_floor});
  }

  Evaluation evaluate_member(const Member& member) const {
    using enum Evaluation::State;
    if (!member.group) return {.state = kFailed, .reason = member.spec.error};
    Evaluation evaluation = member.group->evaluate();
    if (evaluation.state != kFailed && !evaluation.metrics.empty()) {
      add_model_metrics(member, evaluation.metrics);
    }
    return evaluation;
  }

  DeviceDataset& dataset_;
  std::vector<Member> members_;
  std::vector<hmc::ChainGroup*> groups_;
  std::vector<kernels::BnnPosterior> posteriors_;
};

constexpr size_t kMaxHostBytes = size_t{1} << 30;  // This limits a wave's draws and warm-ups.
constexpr size_t kWarmupBytesPerCoordinate = 64;

class BnnTrainer final : public Trainer, public FinalFitter {
 public:
  BnnTrainer(Events events, kernels::Device& device, const TrainerOptions& options)
      : dataset_(std::move(events), device, options), used_by_events_(device.used_memory()) {}

  std::string description() const override {
    return dataset_.device().name() +
           (dataset_.mixed_precision() ? ", mixed precision" : ", float32");
  }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    return capacity(candidates, false);
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<BnnPopulation>(dataset_, candidates, nullptr);
  }

  FinalFitter* final_fitter() override { return this; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    capacity({&candidate, 1}, true);  // It throws if the chains do not fit.
    return std::make_unique<BnnPopulation>(dataset_, std::span(&candidate, 1),
                                           &dynamic_cast<const BnnModel&>(*input.best_model));
  }

 private:
  size_t capacity(std::span<const Candidate> candidates, bool is_final) const {
    const kernels::Device& device = dataset_.device();
    const size_t free = device.free_memory() + (device.used_memory() - used_by_events_);
    size_t on_host = 0;
    size_t on_device = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const ChainSpec spec = dataset_.spec_of(candidates[i], is_final);
      if (!spec.error.empty()) continue;
      const int chains = spec.sampler.chains;
      const int dimension = spec.posterior.dimension();
      on_host += hmc::Sampling::bytes(chains, dimension, spec.plan(), DeviceDataset::kProbes) +
                 kWarmupBytesPerCoordinate * chains * dimension;
      on_device += chains * (hmc::SegmentRunner::min_bytes(dimension) +
                             dataset_.kernels().scratch_bytes(spec.posterior));
      if (i == 0 && on_device > free) {
        throw std::runtime_error(
            fmt::format("{} of the network {} need {} on {}, which has {} for them. Lower "
                        "sampler.chains, or allow more --device-memory.",
                        counted(chains, "chain"), search::to_text(spec.widths),
                        byte_size_text(on_device), device.name(), byte_size_text(free)));
      }
      // The other half is for longer segments.
      if (i > 0 && (on_host > kMaxHostBytes || on_device > free / 2)) return i;
    }
    return candidates.size();
  }

  DeviceDataset dataset_;
  size_t used_by_events_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  // Events of zero weight would still move the scaling, in whose units the priors are.
  events.train = std::move(events.train).without_zero_weights();
  return std::make_unique<BnnTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::engine::bnn
