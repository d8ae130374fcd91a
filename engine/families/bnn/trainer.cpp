// The trainer encodes the events as each Bayesian network asks, and plans the final fit.
#include "base/text/byte_size.hpp"
#include "engine/families/bnn/family.hpp"
#include "engine/families/bnn/population.hpp"
#include "engine/families/bnn/scores.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr size_t kMaxHostBytes = size_t{1} << 30;  // This limits a wave's draws and warm-ups.
constexpr size_t kWarmupBytesPerCoordinate = 64;
// A stuck chain is still one fitted network, which does predictions no harm among many.
constexpr double kStuckFractionForPredicting = 0.25;

// Balanced samples have equal total weights, whatever their sizes.
Events joined(Events events) {
  Sample more = std::exchange(events.validation, {}).without_zero_weights();
  const double ratio = static_cast<double>(more.size()) / static_cast<double>(events.train.size());
  for (double& weight : more.weights) weight *= events.folds.balanced ? ratio : 1;
  if (more.size() > 0) events.train.append(more);
  return events;
}

class BnnTrainer final : public Trainer, public FinalFitter {
 public:
  BnnTrainer(Events events, kernels::Device& device, TrainerOptions options)
      : device_(device),
        options_(std::move(options)),
        is_mixed_(chooses_mixed_precision(device, options_)),
        refits_(options_.settings.given<std::string>(kFinalEvents) == "all"),
        growth_in_refit_(1 + static_cast<double>(events.validation.size()) /
                                 static_cast<double>(events.train.size())),
        events_(std::move(events)),
        runner_(device) {
    options_.warn = [](const std::string& /*warning*/) {};
    dataset_for(options_.first);
  }

  std::string description() const override {
    return device_.name() + (is_mixed_ ? ", mixed precision" : ", float32");
  }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    return capacity(entries_of(candidates));
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<BnnPopulation>(entries_of(candidates), runner_,
                                           BnnPopulation::Options{stuck_fraction()});
  }

  FinalFitter* final_fitter() override { return this; }

  std::vector<double> fit_toys(const RangeRequest& /*request*/) override { return {}; }

  std::unique_ptr<Population> pack_final_fit(const Candidate& candidate,
                                             const FinalFitInput& input) override {
    const Stopwatch clock;
    if (refits_) refit_ = make_dataset(joined(events_), candidate.config);
    DeviceDataset& dataset = refits_ ? *refit_ : dataset_for(candidate.config);
    const NetworkSample& best = dynamic_cast<const BnnModel&>(*input.best_model).sample();
    Candidate own = candidate;
    BnnPopulation::Entry entry{&own, &dataset, dataset.spec_of(own, true)};
    const std::optional<double> seconds = options_.settings.given<double>(kFinalSeconds);
    Bytes plan;
    if (seconds) {
      // A checkpoint ends with the speed that its plan was made for.
      double gradients = 0;
      Archive restored(
          std::span(own.snapshot).last(std::min(own.snapshot.size(), sizeof gradients)));
      if (own.snapshot.empty()) {
        gradients = affordable_gradients(*seconds - input.seconds_late, own, best, entry.spec);
      } else {
        restored(gradients);
      }
      fit_into(gradients, best, entry, own.config);
      Archive saved;
      saved(gradients);
      plan = saved.take_bytes();
    }
    capacity({&entry, 1});  // It throws if the chains do not fit.
    return std::make_unique<BnnPopulation>(
        std::span(&entry, 1), runner_,
        BnnPopulation::Options{stuck_fraction(), &best,
                               seconds.value_or(HUGE_VAL) - input.seconds_late - clock.seconds(),
                               std::move(plan)});
  }

 private:
  double stuck_fraction() const {
    return needs_events(options_.objective) && options_.edition != Edition::kFirst
               ? kStuckFractionForPredicting
               : 0;
  }

  std::unique_ptr<DeviceDataset> make_dataset(Events events, const search::Config& config) {
    TrainerOptions own = options_;
    own.first = config;
    const size_t before = device_.used_memory();
    auto dataset = std::make_unique<DeviceDataset>(std::move(events), device_, own);
    used_by_events_ += device_.used_memory() - before;
    return dataset;
  }

  // The host keeps the events only if they will be encoded again.
  DeviceDataset& dataset_for(const search::Config& config) {
    std::unique_ptr<DeviceDataset>& dataset = datasets_[preprocessing_of(config)];
    if (dataset == nullptr) {
      const bool keeps = refits_ || std::ranges::any_of(options_.varying, is_preprocessing);
      dataset = make_dataset(keeps ? events_ : std::exchange(events_, {}), config);
    }
    return *dataset;
  }

  std::vector<BnnPopulation::Entry> entries_of(std::span<const Candidate> candidates) {
    std::vector<BnnPopulation::Entry> entries;
    entries.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      DeviceDataset& dataset = dataset_for(candidate.config);
      entries.push_back({&candidate, &dataset, dataset.spec_of(candidate)});
    }
    return entries;
  }

  static int within(double value, double low, double high) {
    return static_cast<int>(std::fmin(std::fmax(value, low), high));
  }

  // Returns the steps of a final fit's trajectories. They grow like the number of trajectories.
  double final_steps(double gradients, const NetworkSample& best, const ChainSpec& spec) const {
    constexpr double kStepsPerRoot = 0.3;
    if (!refits_ || spec.sampler.leapfrog_steps) return best.trajectory.steps;
    if (options_.settings.find(kFinalMaxSteps) != nullptr) return spec.sampler.max_leapfrog_steps;
    return within(kStepsPerRoot * std::sqrt(gradients), 2, hmc::Settings().max_leapfrog_steps);
  }

  // Returns the gradients that each final chain can compute in the time, with an energy counting as
  // one. It times a transition of that many chains, since the speed follows their number. It also
  // follows the trajectories' length, which is known after a first, short one.
  double affordable_gradients(double seconds, const Candidate& candidate, NetworkSample best,
                              ChainSpec spec) {
    constexpr double kMaxTimedSteps = 64;
    const double planned_steps = best.trajectory.steps;
    DeviceDataset& dataset = dataset_for(candidate.config);
    spec.posterior = dataset.spec_of(candidate, true).posterior;
    spec.continues = true;
    spec.sampler.warmup = 0;
    spec.sampler.draws = 1;
    const BnnPopulation::Entry entry{&candidate, &dataset, spec};
    capacity({&entry, 1});
    double gradients = 0;
    double steps = 2;
    for (int round = 0; round < 2; ++round) {
      best.trajectory.steps = steps;
      BnnPopulation chains({&entry, 1}, runner_, {.best = &best});
      const Stopwatch clock;
      chains.advance(1, kernels::NeverStop());
      gradients = seconds * (steps + 1) / clock.seconds() / (refits_ ? growth_in_refit_ : 1);
      best.trajectory.steps = planned_steps;
      steps = std::min(final_steps(gradients, best, spec), kMaxTimedSteps);
    }
    return gradients;
  }

  // The plan has more draws than are expected, as the time ends them.
  void fit_into(double gradients, const NetworkSample& best, BnnPopulation::Entry& entry,
                search::Config& config) const {
    constexpr double kStartFraction = 0.2;
    constexpr double kWarmupFraction = 0.4;
    constexpr double kDrawsFraction = 1;
    hmc::Settings& sampler = entry.spec.sampler;
    const double steps = final_steps(gradients, best, entry.spec);
    if (refits_ && !sampler.leapfrog_steps) sampler.max_leapfrog_steps = static_cast<int>(steps);
    if (config.find("start_epochs") == nullptr) {
      const double each = entry.dataset->kernels().uses_tensor_cores(entry.spec.posterior.shape)
                              ? kTensorCoreGradientsPerEpoch
                              : kGradientsPerEpoch;
      config.set("start_epochs",
                 int64_t{within(kStartFraction * gradients / each, 1, kMaxStartEpochs)});
    }
    const auto plan = [&](const char* key, double fraction, int& count) {
      if (options_.settings.find(key) != nullptr) return;
      count = within(fraction * gradients / (steps + 1), hmc::kMinWarmup, hmc::kMaxDraws);
    };
    plan("sampler.final.warmup", kWarmupFraction, sampler.warmup);
    plan("sampler.final.draws", kDrawsFraction, sampler.draws);
  }

  size_t capacity(std::span<const BnnPopulation::Entry> entries) const {
    const size_t free = device_.free_memory() + (device_.used_memory() - used_by_events_);
    size_t on_host = 0;
    size_t on_device = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      const ChainSpec& spec = entries[i].spec;
      if (!spec.error.empty()) continue;
      const int chains = spec.sampler.chains;
      const int dimension = spec.posterior.dimension();
      on_host += hmc::Sampling::bytes(chains, dimension, spec.plan(), DeviceDataset::kProbes) +
                 kWarmupBytesPerCoordinate * chains * dimension;
      on_device += chains * (hmc::SegmentRunner::min_bytes(dimension) +
                             entries[i].dataset->kernels().scratch_bytes(spec.posterior));
      if (i == 0 && on_device > free) {
        throw std::runtime_error(
            fmt::format("{} of the network {} need {} on {}, which has {} for them. Lower "
                        "sampler.chains, or allow more --device-memory.",
                        counted(chains, "chain"), search::to_text(spec.widths),
                        byte_size_text(on_device), device_.name(), byte_size_text(free)));
      }
      // The other half is for longer segments.
      if (i > 0 && (on_host > kMaxHostBytes || on_device > free / 2)) return i;
    }
    return entries.size();
  }

  kernels::Device& device_;
  TrainerOptions options_;
  bool is_mixed_, refits_;
  double growth_in_refit_;
  size_t used_by_events_ = device_.used_memory();
  Events events_;
  std::map<PreprocessingOptions, std::unique_ptr<DeviceDataset>> datasets_;
  std::unique_ptr<DeviceDataset> refit_;
  hmc::SegmentRunner runner_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  // Events of zero weight would still move the scaling, in whose units the priors are.
  events.train = std::move(events.train).without_zero_weights();
  return std::make_unique<BnnTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::engine::bnn
