#include "engine/families/bnn/population.hpp"

#include "base/system/parallel.hpp"
#include "engine/hmc/chain_group.hpp"

namespace lockstep::bnn {
namespace {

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
    constexpr size_t kWorkPerMember = size_t{1} << 22;  // in bytes' worth
    std::vector<Evaluation> evaluations(members_.size());
    const auto judge_one = [&](size_t i) { evaluations[i] = judge(members_[i]); };
    // A few members each share their own work out instead.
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
    std::unique_ptr<hmc::Group> group;  // unless the design has a fault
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

}  // namespace

std::unique_ptr<Population> make_population(Workshop& workshop,
                                            std::span<const Candidate> candidates,
                                            const BnnModel* best) {
  return std::make_unique<BnnPopulation>(workshop, candidates, best);
}

}  // namespace lockstep::bnn
