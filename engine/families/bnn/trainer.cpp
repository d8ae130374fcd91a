// The trainer packs Bayesian networks into a population, with one group of chains for each.
#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "engine/families/bnn/device_dataset.hpp"
#include "engine/families/bnn/family.hpp"
#include "engine/families/bnn/model.hpp"
#include "engine/hmc/chain_group.hpp"

namespace lockstep::bnn {
namespace {

// With a `best` model, the population is the final fit, whose chains go on from that model's.
class BnnPopulation final : public Population {
 public:
  BnnPopulation(Workshop& workshop, std::span<const Candidate> candidates, const BnnModel* best)
      : workshop_(workshop) {
    members_.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      const Design design = workshop.design_of(candidate, best != nullptr);
      Member& member = members_.emplace_back(Member{design, candidate.config.text("activation")});
      if (!design.fault.empty()) continue;
      member.group = enrol(design, candidate, best);
      groups_.push_back(member.group.get());
      posteriors_.push_back(design.posterior);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    const auto run_chains = [&](std::span<const kernels::ChainJob> jobs) {
      workshop_.kernels().run(posteriors_, jobs);
    };
    hmc::Group::advance(groups_, workshop_.runner(), run_chains, steps, stop);
  }

  std::vector<Evaluation> evaluate() override {
    // It is in bytes, as in_parallel counts work.
    constexpr size_t kWorkPerMember = size_t{1} << 22;
    std::vector<Evaluation> evaluations(members_.size());
    const auto judge_one = [&](size_t i) { evaluations[i] = judge(members_[i]); };
    // With only a few members, each runs its own work in parallel instead.
    in_parallel(members_.size(),
                members_.size() < host_threads() ? 0 : members_.size() * kWorkPerMember, judge_one);
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    const Member& member = members_.at(index);
    return member.group ? member.group->save() : Snapshot();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Member& member = members_.at(index);
    if (!member.group) throw std::invalid_argument(member.design.fault);
    return std::make_unique<BnnModel>(sample_of(member));
  }

 private:
  struct Member {
    Design design;
    std::string activation;
    std::unique_ptr<hmc::Group> group;  // It is null if the spec has an error.
  };

  std::unique_ptr<hmc::Group> enrol(const Design& design, const Candidate& candidate,
                                    const BnnModel* best) {
    auto group = std::make_unique<hmc::Group>(hmc::Group::Plan{
        design.sampler, design.plan(), workshop_.probes_for(design.posterior.shape),
        design.posterior.dimension(), static_cast<int>(posteriors_.size()), candidate.steps});
    const kernels::Key key = workshop_.key_of(candidate, design.is_final);
    if (group->restore_draws(candidate.state, key)) return group;
    if (best != nullptr) {
      group->begin_draws(continue_chains(best->sample(), key, design.sampler.chains));
    } else {
      group->begin_warmup(workshop_.warmup_for(candidate, design), candidate.state);
    }
    return group;
  }

  NetworkSample sample_of(const Member& member) const {
    const kernels::BnnPosterior& posterior = member.design.posterior;
    const hmc::Sampling& sampling = member.group->sampling();
    const hmc::Chains& chains = sampling.chains();
    const bool regresses = workshop_.encoding().target.task == Task::kRegression;
    return {.encoding = workshop_.encoding(),
            .widths = member.design.widths,
            .activation = member.activation,
            .infers_scales = posterior.scale_spread > 0,
            .fixed_noise = regresses && posterior.noises == 0 ? posterior.noise : 0,
            .draws = sampling.kept(),
            .trajectory = chains.trajectory,
            .scales = chains.scales};
  }

  void add_model_metrics(const Member& member, Metrics& metrics) const {
    const BnnModel model(sample_of(member));
    if (workshop_.validation().size() > 0) {
      std::ranges::move(model.score_of(workshop_.validation()), std::back_inserter(metrics));
    }
    const kernels::BnnPosterior& posterior = member.design.posterior;
    if (posterior.noises == 0 || posterior.noise_floor == 0) return;
    metrics.push_back(
        {"noise_over_floor", model.sample().least_standard_noise() / posterior.noise_floor});
  }

  Evaluation judge(const Member& member) const {
    using enum Evaluation::State;
    if (!member.group) return {.state = kFailed, .reason = member.design.fault};
    Evaluation evaluation = member.group->evaluate();
    if (evaluation.state != kFailed && !evaluation.metrics.empty()) {
      add_model_metrics(member, evaluation.metrics);
    }
    return evaluation;
  }

  Workshop& workshop_;
  std::vector<Member> members_;
  std::vector<hmc::Group*> groups_;
  std::vector<kernels::BnnPosterior> posteriors_;
};

constexpr size_t kMostHostBytes = size_t{1} << 30;  // This limits a wave's draws and warm-ups.
constexpr size_t kWarmupBytesPerCoordinate = 64;

class BnnTrainer final : public Trainer, public FinalFitter {
 public:
  BnnTrainer(Events events, kernels::Device& device, const TrainerOptions& options)
      : workshop_(std::move(events), device, options), used_by_events_(device.used_memory()) {}

  std::string description() const override {
    return workshop_.device().name() +
           (workshop_.mixed_precision() ? ", mixed precision" : ", float32");
  }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    return capacity(candidates, false);
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<BnnPopulation>(workshop_, candidates, nullptr);
  }

  FinalFitter* final_fitter() override { return this; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    capacity({&candidate, 1}, true);  // It throws if the chains do not fit.
    return std::make_unique<BnnPopulation>(workshop_, std::span(&candidate, 1),
                                           &dynamic_cast<const BnnModel&>(*input.best_model));
  }

 private:
  size_t capacity(std::span<const Candidate> candidates, bool is_final) const {
    const kernels::Device& device = workshop_.device();
    const size_t free = device.free_memory() + (device.used_memory() - used_by_events_);
    size_t on_host = 0;
    size_t on_device = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Design design = workshop_.design_of(candidates[i], is_final);
      if (!design.fault.empty()) continue;
      const int chains = design.sampler.chains;
      const int dimension = design.posterior.dimension();
      on_host += hmc::Sampling::bytes(chains, dimension, design.plan(), Workshop::kProbes) +
                 kWarmupBytesPerCoordinate * chains * dimension;
      on_device += chains * (hmc::LegRunner::least_bytes(dimension) +
                             workshop_.kernels().scratch_bytes(design.posterior));
      if (i == 0 && on_device > free) {
        throw std::runtime_error(
            fmt::format("{} of the network {} need {} on {}, which has {} for them. Lower "
                        "sampler.chains, or allow more --device-memory.",
                        counted(chains, "chain"), to_text(design.widths), byte_size_text(on_device),
                        device.name(), byte_size_text(free)));
      }
      // The other half is for longer segments.
      if (i > 0 && (on_host > kMostHostBytes || on_device > free / 2)) return i;
    }
    return candidates.size();
  }

  Workshop workshop_;
  size_t used_by_events_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  // Events of zero weight would still move the scaling, in whose units the priors are.
  events.train = std::move(events.train).without_weightless();
  return std::make_unique<BnnTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::bnn
