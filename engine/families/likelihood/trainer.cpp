// The trainer packs a likelihood's trials, which are fits or groups of chains, and its final fit.
#include "base/archive.hpp"
#include "base/system/stopwatch.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/families/likelihood/family.hpp"
#include "engine/families/likelihood/fitting/analysis.hpp"
#include "engine/families/likelihood/model.hpp"
#include "engine/families/likelihood/posterior_sampler.hpp"
#include "engine/hmc/keys.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::likelihood {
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
      if (candidate.state.empty()) continue;
      Archive archive(candidate.state);
      member.pass_through(archive);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    const int evaluations = std::min(steps, fitter_.most_evaluations());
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
    member.pass_through(archive);
    return archive.take_bytes();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Fit& fit = members_.at(index).fit;
    return std::make_unique<FitModel>(fitter_.shared_description(),
                                      FitRecord{fit.point, plain_result(fitter_, fit)});
  }

 private:
  struct Member {
    Point start;
    Fit fit;
    double seconds = 0;

    void pass_through(Archive& archive) { archive(fit.progress, fit.point, seconds); }
  };

  bool is_over(const Fit& fit) const {
    return fit.progress.state != kernels::Descent::kGoing ||
           fit.progress.evaluations >= fitter_.most_evaluations();
  }

  Fitter& fitter_;
  std::vector<Member> members_;
};

constexpr int kStartsBeforeChains = 32;
constexpr size_t kMostBytesOfDraws = size_t{1} << 30;

// Trials of the sampler start from the best of some fits.
struct Survey {
  std::vector<Metrics> fits;
  Minimum best;

  static Survey of(Fitter& fitter, uint64_t seed) {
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
    Survey survey{{}, minimum_near(fitter, std::ranges::min(found, {}, &Fit::nll).point)};
    for (const Fit& fit : found) survey.fits.push_back(fit_metrics(fitter.description(), fit));
    return survey;
  }
};

struct Bench {
  FitPlan plan;
  Fitter fitter;
  uint64_t seed;
  Config settings;
  std::optional<Survey> survey;
};

class ChainPopulation final : public Population {
 public:
  ChainPopulation(Bench& bench, const Minimum& minimum, std::span<const Candidate> candidates)
      : fitter_(bench.fitter), minimum_(minimum), sampler_(fitter_, minimum) {
    groups_.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      groups_.push_back(sampler_.group_for(
          hmc::sampler_of(candidate.config, bench.settings),
          kernels::make_key(bench.seed, candidate.config.integer("replicate")), candidate));
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    std::vector<hmc::Group*> all;
    all.reserve(groups_.size());
    for (hmc::Group& group : groups_) all.push_back(&group);
    sampler_.advance(all, steps, stop);
  }

  std::vector<Evaluation> evaluate() override {
    std::vector<Evaluation> evaluations(groups_.size());
    std::ranges::transform(groups_, evaluations.begin(), &hmc::Group::evaluate);
    return evaluations;
  }

  Snapshot save(size_t index) const override { return groups_.at(index).save(); }

  std::unique_ptr<Model> model(size_t index) const override {
    FitRecord record{minimum_.fit.point, plain_result(fitter_, minimum_.fit)};
    sampler_.report(groups_.at(index), record);
    return std::make_unique<FitModel>(fitter_.shared_description(), std::move(record));
  }

 private:
  Fitter& fitter_;
  const Minimum& minimum_;
  PosteriorSampler sampler_;
  std::vector<hmc::Group> groups_;
};

// The final fit analyses the best trial, and then runs any chains. Only those have a snapshot.
class FitProduction final : public Population {
 public:
  FitProduction(Bench& bench, const Candidate& candidate, const FinalFitInput& input)
      : bench_(bench),
        candidate_(candidate),
        analysis_(bench.fitter, bench.plan.requests, bench.seed,
                  dynamic_cast<const FitModel&>(*input.best_model).point(),
                  bench.survey ? bench.survey->fits : input.trials) {}

  void advance(int steps, const kernels::StopSignal& stop) override {
    const Stopwatch clock;
    is_analysed_ = analysis_.advance(stop);
    if (is_analysed_ && bench_.plan.sampler != SamplerUse::kNone) {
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
    return group_ ? group_->save() : candidate_.state;
  }

  // Chains that fail do not cost the fit its result.
  std::unique_ptr<Model> model(size_t /*index*/) const override {
    FitRecord record{analysis_.minimum().fit.point, analysis_.result()};
    if (const std::string failure = group_ ? group_->evaluate().reason : ""; !failure.empty()) {
      record.result["warnings"].push_back(fmt::format("There is no posterior: {}.", failure));
    } else if (group_) {
      sampler_->report(*group_, record);
    }
    return std::make_unique<FitModel>(bench_.plan.description, std::move(record));
  }

 private:
  void begin_chains() {
    sampler_ = std::make_unique<PosteriorSampler>(bench_.fitter, analysis_.minimum());
    const kernels::Words words = draw(kernels::make_key(bench_.seed), kernels::Stream::kFolds, 1);
    group_ = std::make_unique<hmc::Group>(
        sampler_->group_for(final_sampler(bench_.plan.sampler, candidate_.config, bench_.settings),
                            {words.word[0], words.word[1]}, candidate_));
  }

  Bench& bench_;
  Candidate candidate_;
  Analysis analysis_;
  bool is_analysed_ = false;
  std::unique_ptr<PosteriorSampler> sampler_;
  std::unique_ptr<hmc::Group> group_;
  double seconds_ = 0;
};

class LikelihoodTrainer final : public Trainer, public FinalFitter, public DataParallel {
 public:
  LikelihoodTrainer(const FitPlan& plan, const Sample& events, kernels::Device& device,
                    const TrainerOptions& options)
      : bench_{plan, Fitter(plan.description, events, device, options.settings), options.seed,
               options.settings} {}

  std::string description() const override { return bench_.fitter.device().name() + ", float64"; }

  // The fitter makes its own batches.
  size_t wave_capacity(std::span<const Candidate> candidates) override {
    if (bench_.plan.sampler != SamplerUse::kInTrials) return candidates.size();
    const hmc::Settings sampler = hmc::sampler_of(candidates.front().config, bench_.settings);
    const int size = bench_.plan.description->formula.free;
    const size_t on_host =
        hmc::Sampling::bytes(sampler.chains, size, {0, sampler.draws, sampler.keep}, size);
    const Fitter& fitter = bench_.fitter;
    const size_t on_device =
        sampler.chains * (4 * hmc::LegRunner::least_bytes(size) +
                          fitter.kernels().scratch_bytes(fitter.data().events));
    const size_t room =
        std::min(kMostBytesOfDraws / on_host, fitter.device().free_memory() / 2 / on_device);
    return std::clamp<size_t>(room, 1, candidates.size());
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    survey_once();
    if (bench_.survey)
      return std::make_unique<ChainPopulation>(bench_, bench_.survey->best, candidates);
    return std::make_unique<FitPopulation>(bench_.fitter, candidates);
  }

  FinalFitter* final_fitter() override { return this; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    survey_once();
    return std::make_unique<FitProduction>(bench_, candidate, input);
  }

  // A chain's gradient is one thread's or one block's work.
  DataParallel* data_parallel() override {
    return bench_.plan.samples_in_trials() ? nullptr : this;
  }
  void distribute(SumWorkers& workers) override { bench_.fitter.distribute(workers); }
  std::vector<double> sum_parts(const SumRequest& request) override {
    return bench_.fitter.sum_parts(request);
  }

 private:
  void survey_once() {
    if (bench_.plan.samples_in_trials() && !bench_.survey) {
      bench_.survey = Survey::of(bench_.fitter, bench_.seed);
    }
  }

  Bench bench_;
};

}  // namespace

hmc::Settings final_sampler(SamplerUse use, const Config& config, const Config& settings) {
  if (use == SamplerUse::kInTrials) return hmc::production_of(config, settings);
  return hmc::sampler_of(defaults_of(hmc::declare_trajectory()), settings);
}

std::unique_ptr<Trainer> make_trainer(const FitPlan& plan, const Sample& events,
                                      kernels::Device& device, const TrainerOptions& options) {
  return std::make_unique<LikelihoodTrainer>(plan, events, device, options);
}

}  // namespace lockstep::likelihood
