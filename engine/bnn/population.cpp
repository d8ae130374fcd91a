// A snapshot says whether the draws have begun, and then holds the sampling or else the warm-up.
#include "engine/bnn/population.hpp"

#include <set>

#include "base/parallel.hpp"
#include "engine/bnn/metrics.hpp"

namespace lockstep::bnn {
namespace {

class BnnPopulation final : public Population {
 public:
  BnnPopulation(Workshop& workshop, std::span<const Candidate> candidates) : workshop_(workshop) {
    members_.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      const Design design = workshop.design_of(candidate);
      Member& member = members_.emplace_back(Member{
          design, design.plan(candidate), candidate.config.text("activation"), candidate.steps});
      if (!design.fault.empty()) continue;
      member.target = static_cast<int>(posteriors_.size());
      posteriors_.push_back(design.posterior);
      enrol(member, candidate);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    std::vector<hmc::Entrant> entrants;
    std::set<const hmc::Warmup*> entered;
    for (const Member& member : members_) {
      if (member.warmup && entered.insert(member.warmup.get()).second) {
        entrants.push_back(entrant(member, *member.warmup));
      }
    }
    run(entrants, stop);
    end_warmups();

    entrants.clear();
    for (Member& member : members_) {
      if (!member.sampling) continue;
      member.sampling->pause_at(std::min(steps, pause_of(member)));
      entrants.push_back(entrant(member, *member.sampling));
    }
    run(entrants, stop);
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
    hmc::Archive archive;
    bool has_begun = member.sampling != nullptr;
    archive(has_begun);
    if (has_begun) member.sampling->pass_through(archive);
    if (member.warmup) member.warmup->pass_through(archive);
    return archive.take_bytes();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Member& member = members_.at(index);
    if (!can_judge(member)) {
      throw std::invalid_argument("the chains have too few draws for a model");
    }
    return std::make_unique<BnnModel>(sample_of(member));
  }

 private:
  // With a fault, it has neither a warm-up nor a sampling, and else one of them.
  struct Member {
    Design design;
    hmc::SamplingPlan plan;
    std::string activation;
    double share;  // of its draws, after which it pauses
    int target = 0;
    std::shared_ptr<hmc::Warmup> warmup;
    std::unique_ptr<hmc::Sampling> sampling;
  };

  void enrol(Member& member, const Candidate& candidate) {
    hmc::Archive archive(candidate.state);
    uint8_t has_begun = 0;
    if (!candidate.state.empty()) archive(has_begun);
    const kernels::Key key = workshop_.key_of(candidate);
    const int chains = member.design.sampler.chains;
    if (has_begun != 0) {
      const int dimension = member.design.posterior.dimension();
      const std::vector<double> blank(static_cast<size_t>(chains) * dimension);
      begin_draws(member, {chains, dimension, key, 0, blank, blank});
      member.sampling->pass_through(archive);
    } else if (candidate.winner) {
      const auto& winner = dynamic_cast<const BnnModel&>(*candidate.winner);
      begin_draws(member, continue_chains(winner.sample(), key, chains));
    } else {
      member.warmup = workshop_.warmup_for(candidate, member.design);
      if (!candidate.state.empty() && member.warmup->chains().transitions == 0) {
        member.warmup->pass_through(archive);
      }
    }
  }

  void begin_draws(Member& member, hmc::Chains chains) const {
    member.sampling = std::make_unique<hmc::Sampling>(
        std::move(chains), member.plan, workshop_.probes_for(member.design.posterior.shape));
  }

  // Those that shared a warm-up share its time.
  void end_warmups() {
    std::map<const hmc::Warmup*, int> sharers;
    for (const Member& member : members_) ++sharers[member.warmup.get()];
    for (Member& member : members_) {
      if (!member.warmup || member.warmup->transitions_left() > 0) continue;
      const std::shared_ptr<hmc::Warmup> warmup = std::move(member.warmup);
      begin_draws(member, warmup->ready_for(member.design.sampler));
      member.sampling->seconds = warmup->seconds / sharers[warmup.get()]--;
      warmup->seconds -= member.sampling->seconds;
    }
  }

  static hmc::Entrant entrant(const Member& member, hmc::Stage& stage) {
    return {&stage, member.target, static_cast<double>(member.design.posterior.dimension())};
  }

  void run(const std::vector<hmc::Entrant>& entrants, const kernels::StopSignal& stop) {
    workshop_.runner().run(
        entrants,
        [&](std::span<const kernels::ChainJob> jobs) {
          workshop_.kernels().run(posteriors_, jobs);
        },
        stop);
  }

  static int pause_of(const Member& member) {
    const auto draws = static_cast<int>(std::lround(member.share * member.plan.draws));
    return std::max({draws, member.sampling->fewest_to_judge(), kDrawsToCompare});
  }

  static bool can_judge(const Member& member) {
    return member.sampling && member.sampling->drawn() >= member.sampling->fewest_to_judge();
  }

  NetworkSample sample_of(const Member& member) const {
    const kernels::BnnPosterior& posterior = member.design.posterior;
    const hmc::Chains& chains = member.sampling->chains();
    const bool regresses = workshop_.encoding().target.task == Task::kRegression;
    return {.encoding = workshop_.encoding(),
            .widths = member.design.widths,
            .activation = member.activation,
            .infers_scales = posterior.scale_spread > 0,
            .fixed_noise = regresses && posterior.noises == 0 ? posterior.noise : 0,
            .draws = member.sampling->kept(),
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
    if (!member.design.fault.empty()) return {.state = kFailed, .reason = member.design.fault};
    if (!can_judge(member) || member.sampling->transitions_left() > 0) return {};
    const hmc::Sampling& sampling = *member.sampling;
    const hmc::Mixing mixing = sampling.mixing();
    Evaluation evaluation{.state = sampling.drawn() >= pause_of(member) ? kPaused : kUnfinished,
                          .reason = failure_of(mixing, sampling.chains()),
                          .metrics = sampler_metrics(mixing, sampling.chains(),
                                                     member.design.sampler.target_acceptance),
                          .curves = {{"log_density"}, {"acceptance"}},
                          .seconds = sampling.seconds};
    if (sampling.drawn() == member.plan.draws) evaluation.state = kComplete;
    if (!evaluation.reason.empty()) evaluation.state = kFailed;
    if (!std::isfinite(mixing.log_density.mean)) {
      evaluation.state = kFailed;
      evaluation.reason = "the log density was not a finite number where a chain started";
      return evaluation;
    }
    for (const auto& [log_density, acceptance] : sampling.phases()) {
      evaluation.curves[0].values.push_back(log_density);
      evaluation.curves[1].values.push_back(acceptance);
    }
    if (evaluation.state != kFailed) add_model_metrics(member, evaluation.metrics);
    return evaluation;
  }

  Workshop& workshop_;
  std::vector<Member> members_;
  std::vector<kernels::BnnPosterior> posteriors_;
};

}  // namespace

std::unique_ptr<Population> make_population(Workshop& workshop,
                                            std::span<const Candidate> candidates) {
  return std::make_unique<BnnPopulation>(workshop, candidates);
}

}  // namespace lockstep::bnn
