// The trainer packs a likelihood's trials, which are fits or groups of chains, and its final fit.
#include "base/archive.hpp"
#include "base/system/stopwatch.hpp"
#include "engine/families/likelihood/family.hpp"
#include "engine/families/likelihood/fitting/analysis.hpp"
#include "engine/families/likelihood/model.hpp"
#include "engine/families/likelihood/posterior_sampler.hpp"
#include "engine/hmc/keys.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::likelihood {
namespace {

// Each trial is one minimisation. Fits are short, so they do not pause, and a stopped one restarts.
class FitPopulation final : public Population {
 public:
  FitPopulation(Fitter& fitter, std::span<const Candidate> candidates) : fitter_(fitter) {
    for (const Candidate& candidate : candidates) {
      Member& member = members_.emplace_back();
      for (const FitParameter& parameter : fitter.description().free()) {
        member.start.push_back(candidate.config.real(parameter.name()));
      }
      member.fit.point = member.start;
      if (candidate.snapshot.empty()) continue;
      Archive archive(candidate.snapshot);
      member.serialise(archive);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    const int evaluations = std::min(steps, fitter_.max_evaluations());
    std::vector<Member*> going;
    std::vector<FitTask> tasks;
    for (Member& member : members_) {
      if (is_over(member.fit)) continue;
      going.push_back(&member);
      tasks.push_back(
          {.experiment = &fitter_.data(), .start = member.start, .evaluations = evaluations});
    }
    const Stopwatch clock;
    std::vector<Fit> fits = fitter_.minimise(tasks, stop);
    const double seconds = clock.seconds();
    double work = 0;
    for (const Fit& fit : fits) work += fit.progress.evaluations;
    for (size_t i = 0; i < fits.size(); ++i) {
      going[i]->seconds += seconds * fits[i].progress.evaluations / std::max(work, 1.0);
      going[i]->fit = std::move(fits[i]);
    }
  }

  std::vector<Evaluation> evaluate() override {
    std::vector<Evaluation> evaluations;
    for (const auto& [start, fit, seconds] : members_) {
      Evaluation& evaluation = evaluations.emplace_back(Evaluation{.seconds = seconds});
      if (fit.has_value()) evaluation.metrics = fit_metrics(fitter_.description(), fit);
      if (!is_over(fit)) continue;
      evaluation.reason = failure_of(fitter_, fit);
      evaluation.state =
          evaluation.reason.empty() ? Evaluation::State::kComplete : Evaluation::State::kFailed;
    }
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    Member member = members_.at(index);
    Archive archive;
    member.serialise(archive);
    return archive.take_bytes();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Fit& fit = members_.at(index).fit;
    return std::make_unique<LikelihoodModel>(fitter_.shared_description(),
                                             FitRecord{fit.point, plain_result(fitter_, fit)});
  }

 private:
  struct Member {
    Point start;
    Fit fit;
    double seconds = 0;

    void serialise(Archive& archive) { archive(fit.progress, fit.point, seconds); }
  };

  bool is_over(const Fit& fit) const {
    return fit.progress.state != kernels::LbfgsStatus::kRunning ||
           fit.progress.evaluations >= fitter_.max_evaluations();
  }

  Fitter& fitter_;
  std::vector<Member> members_;
};

constexpr int kStartsBeforeChains = 32;
constexpr size_t kMaxBytesOfDraws = size_t{1} << 30;

// Trials of the sampler start from the best of some fits.
struct InitialFits {
  std::vector<Metrics> fits;
  Minimum best;

  static InitialFits of(Fitter& fitter, uint64_t seed) {
    kernels::RandomSequence random(seed, kernels::Stream::kFitStart);
    std::vector<FitTask> tasks(kStartsBeforeChains, {&fitter.data()});
    for (FitTask& task : tasks) {
      for (const FitParameter& one : fitter.description().free()) {
        const bool is_drawn = &task != tasks.data() && one.is_bounded();
        task.start.push_back(is_drawn ? std::lerp(one.low, one.high, random.uniform())
                                      : one.start());
      }
    }
    std::vector<Fit> found = fitter.minimise(tasks);
    const std::string failure = failure_of(fitter, found.front());
    std::erase_if(found, [](const Fit& fit) { return !fit.has_converged(); });
    if (found.empty()) {
      throw std::runtime_error(fmt::format(
          "chains start from a fit, and all {} failed. In the first, {}.", tasks.size(), failure));
    }
    InitialFits initial_fits{{},
                             minimum_near(fitter, std::ranges::min(found, {}, &Fit::nll).point)};
    for (const Fit& fit : found) {
      initial_fits.fits.push_back(fit_metrics(fitter.description(), fit));
    }
    return initial_fits;
  }
};

struct FitContext {
  FitPlan plan;
  Fitter fitter;
  uint64_t seed;
  search::Config settings;
  std::optional<InitialFits> initial_fits;
};

class ChainPopulation final : public Population {
 public:
  ChainPopulation(FitContext& context, const Minimum& minimum,
                  std::span<const Candidate> candidates)
      : fitter_(context.fitter), minimum_(minimum), sampler_(fitter_, minimum) {
    groups_.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      groups_.push_back(sampler_.group_for(
          hmc::settings_of(candidate.config, context.settings),
          kernels::make_key(context.seed, candidate.config.integer("replicate")), candidate));
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    std::vector<hmc::ChainGroup*> all;
    all.reserve(groups_.size());
    for (hmc::ChainGroup& group : groups_) all.push_back(&group);
    sampler_.advance(all, steps, stop);
  }

  std::vector<Evaluation> evaluate() override {
    std::vector<Evaluation> evaluations(groups_.size());
    std::ranges::transform(groups_, evaluations.begin(), &hmc::ChainGroup::evaluate);
    return evaluations;
  }

  Snapshot save(size_t index) const override { return groups_.at(index).save(); }

  std::unique_ptr<Model> model(size_t index) const override {
    FitRecord record{minimum_.fit.point, plain_result(fitter_, minimum_.fit)};
    sampler_.report(groups_.at(index), record);
    return std::make_unique<LikelihoodModel>(fitter_.shared_description(), std::move(record));
  }

 private:
  Fitter& fitter_;
  const Minimum& minimum_;
  PosteriorSampler sampler_;
  std::vector<hmc::ChainGroup> groups_;
};

// The final fit analyses the best trial, and then runs any chains. Only those have a snapshot.
class LikelihoodFinalFit final : public Population {
 public:
  LikelihoodFinalFit(FitContext& context, Candidate candidate, const FinalFitInput& input)
      : context_(context),
        candidate_(std::move(candidate)),
        analysis_(context.fitter, context.plan.requests, context.seed,
                  dynamic_cast<const LikelihoodModel&>(*input.best_model).point(),
                  context.initial_fits ? context.initial_fits->fits : input.trials) {}

  void advance(int steps, const kernels::StopSignal& stop) override {
    const Stopwatch clock;
    is_analysed_ = analysis_.advance(stop);
    if (is_analysed_ && context_.plan.sampler != SamplerUse::kNone) {
      if (!group_) begin_chains();
      sampler_->advance(std::array{group_.get()}, steps, stop);
    }
    seconds_ += clock.seconds();
  }

  std::vector<Evaluation> evaluate() override {
    using enum Evaluation::State;
    Evaluation evaluation = group_ ? group_->evaluate() : Evaluation{.state = kComplete};
    if (!is_analysed_ || evaluation.state == kUnfinished) return {{}};
    if (evaluation.state == kFailed) evaluation.metrics.clear();
    evaluation.metrics.push_back({"nll", analysis_.minimum().fit.nll()});
    return {{.state = kComplete, .metrics = std::move(evaluation.metrics), .seconds = seconds_}};
  }

  Snapshot save(size_t /*index*/) const override {
    return group_ ? group_->save() : candidate_.snapshot;
  }

  // Chains that fail do not cost the fit its result.
  std::unique_ptr<Model> model(size_t /*index*/) const override {
    FitRecord record{.point = analysis_.minimum().fit.point,
                     .result = analysis_.result(),
                     .toys = analysis_.toy_table()};
    if (const std::string failure = group_ ? group_->evaluate().reason : ""; !failure.empty()) {
      record.result["warnings"].push_back(fmt::format("There is no posterior: {}.", failure));
    } else if (group_) {
      sampler_->report(*group_, record);
    }
    return std::make_unique<LikelihoodModel>(context_.plan.description, std::move(record));
  }

 private:
  void begin_chains() {
    sampler_ = std::make_unique<PosteriorSampler>(context_.fitter, analysis_.minimum());
    const kernels::Words words = draw(kernels::make_key(context_.seed), kernels::Stream::kFolds, 1);
    group_ = std::make_unique<hmc::ChainGroup>(sampler_->group_for(
        final_sampler(context_.plan.sampler, candidate_.config, context_.settings),
        {words.word[0], words.word[1]}, candidate_));
  }

  FitContext& context_;
  Candidate candidate_;
  Analysis analysis_;
  bool is_analysed_ = false;
  std::unique_ptr<PosteriorSampler> sampler_;
  std::unique_ptr<hmc::ChainGroup> group_;
  double seconds_ = 0;
};

class LikelihoodTrainer final : public Trainer, public FinalFitter, public DataParallel {
 public:
  LikelihoodTrainer(const FitPlan& plan, const Sample& events, kernels::Device& device,
                    const TrainerOptions& options)
      : context_{plan, Fitter(plan.description, events, device, options.settings), options.seed,
                 options.settings} {}

  std::string description() const override { return context_.fitter.device().name() + ", float64"; }

  // The fitter makes its own batches.
  size_t wave_capacity(std::span<const Candidate> candidates) override {
    if (context_.plan.sampler != SamplerUse::kInTrials) return candidates.size();
    const hmc::Settings sampler = hmc::settings_of(candidates.front().config, context_.settings);
    const int size = context_.plan.description->formula.free;
    const size_t on_host =
        hmc::Sampling::bytes(sampler.chains, size, {0, sampler.draws, sampler.keep}, size);
    const Fitter& fitter = context_.fitter;
    const size_t on_device =
        sampler.chains * (4 * hmc::SegmentRunner::min_bytes(size) +
                          fitter.kernels().scratch_bytes(fitter.data().events));
    const size_t room =
        std::min(kMaxBytesOfDraws / on_host, fitter.device().free_memory() / 2 / on_device);
    return std::clamp<size_t>(room, 1, candidates.size());
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    fit_once();
    if (context_.initial_fits) {
      return std::make_unique<ChainPopulation>(context_, context_.initial_fits->best, candidates);
    }
    return std::make_unique<FitPopulation>(context_.fitter, candidates);
  }

  FinalFitter* final_fitter() override { return this; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    fit_once();
    context_.fitter.share_toys(
        {input.workers, dynamic_cast<const LikelihoodModel&>(*input.best_model).point()});
    return std::make_unique<LikelihoodFinalFit>(context_, candidate, input);
  }

  std::vector<double> fit_toys(const RangeRequest& request) override {
    return ToyFits::answer(context_.fitter, request);
  }

  // A chain's gradient is one thread's or one block's work, and tables are not sent to other
  // processes.
  DataParallel* data_parallel() override {
    const bool has_tables = context_.plan.description->formula.table_size > 0;
    return context_.plan.samples_in_trials() || has_tables ? nullptr : this;
  }
  void distribute(RangeWorkers& workers) override { context_.fitter.distribute(workers); }
  std::vector<double> sum_parts(const RangeRequest& request) override {
    return context_.fitter.sum_parts(request);
  }

 private:
  void fit_once() {
    if (context_.plan.samples_in_trials() && !context_.initial_fits) {
      context_.initial_fits = InitialFits::of(context_.fitter, context_.seed);
    }
  }

  FitContext context_;
};

}  // namespace

hmc::Settings final_sampler(SamplerUse use, const search::Config& config,
                            const search::Config& settings) {
  if (use == SamplerUse::kInTrials) return hmc::final_settings_of(config, settings);
  return hmc::settings_of(search::defaults_of(hmc::declare_trajectory()), settings);
}

std::unique_ptr<Trainer> make_trainer(const FitPlan& plan, const Sample& events,
                                      kernels::Device& device, const TrainerOptions& options) {
  return std::make_unique<LikelihoodTrainer>(plan, events, device, options);
}

}  // namespace lockstep::engine::likelihood
