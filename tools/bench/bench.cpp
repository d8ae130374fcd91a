#include "tools/bench/bench.hpp"

#include "base/system/stopwatch.hpp"
#include "engine/families/mlp/parameters.hpp"

namespace lockstep::bench {
namespace {

constexpr int kMaxRepeats = 3;
constexpr double kMaxRepeatSeconds = 0.4;

// Returns the validation loss divided by the loss of guessing. That is the log loss for classes,
// which are equally likely, and the squared error for regression.
double relative_loss(const engine::Evaluation& evaluation, const engine::Target& target) {
  if (evaluation.state != engine::Evaluation::State::kComplete) return HUGE_VAL;
  if (target.task == engine::Task::kRegression) {
    return 1 - engine::value_of(evaluation.metrics, "r2");
  }
  return engine::value_of(evaluation.metrics, "log_loss") / std::log(target.classes.size());
}

// Returns the candidates as a search would propose them, with exactly the parameters that apply.
std::vector<engine::Candidate> candidates_of(const TrainingCase& training_case) {
  const std::vector<search::Parameter> parameters =
      engine::create_family("mlp")->spec().of(training_case.events.task()).parameters;
  std::vector<engine::Candidate> candidates;
  for (const search::Config& network : training_case.networks) {
    search::Config& config = candidates.emplace_back().config =
        search::defaults_of(parameters, network);
    config.set("epochs", int64_t{training_case.epochs});
  }
  return candidates;
}

// A CaseRunner holds a case's events and candidates on the host, and trains them.
class CaseRunner {
 public:
  CaseRunner(const TrainingCase& training_case, const BenchContext& context)
      : case_(training_case),
        context_(context),
        events_(training_case.events.generate()),
        candidates_(candidates_of(training_case)) {}

  // Trains from scratch, and calls advance(population) for each wave.
  template <class Advance>
  void train(Advance advance) {
    const bool is_regression = events_.target.task == engine::Task::kRegression;
    engine::TrainerOptions options{.objective = is_regression ? "rmse" : "log_loss",
                                   .warn = context_.warn};
    options.settings.set("precision", context_.precision);
    const std::unique_ptr<engine::Trainer> trainer =
        engine::create_family("mlp")->make_trainer(events_, context_.device, options);
    device_ = trainer->description();
    evaluations_.clear();
    for_each_wave(*trainer, candidates_, context_, [&](engine::Population& population) {
      advance(population);
      std::ranges::move(population.evaluate(), std::back_inserter(evaluations_));
    });
  }

  // Adds the work of `epochs` epochs, and the losses.
  void add_to_timing(std::string_view what, int epochs, Timing& timing) const {
    const SyntheticData& set = case_.events;
    const double visits = static_cast<double>(set.training) * epochs;
    engine::InputLayout layout{set.inputs};
    for (int i = 0; i < set.inputs; ++i) layout.continuous.push_back(i);
    std::vector<double> losses;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      losses.push_back(relative_loss(evaluations_[i], events_.target));
      if (evaluations_[i].state != engine::Evaluation::State::kComplete) continue;
      const auto network =
          engine::mlp::Architecture::of(candidates_[i].config, layout, set.outputs);
      timing.updates += static_cast<double>(network.parameters()) * visits;
      timing.flops += flops_per_event(network.widths) * visits;
    }
    require_learning(fmt::format("{}, on {} inputs,", what, set.inputs), losses, case_.thresholds);
    timing.device = device_;
    timing.losses.insert(timing.losses.end(), losses.begin(), losses.end());
  }

 private:
  const TrainingCase& case_;
  const BenchContext& context_;
  engine::Events events_;
  std::vector<engine::Candidate> candidates_;
  std::string device_;
  std::vector<engine::Evaluation> evaluations_;
};

}  // namespace

void require_learning(std::string_view what, std::span<const double> losses,
                      std::span<const LossThreshold> thresholds) {
  for (const LossThreshold& threshold : thresholds) {
    const auto passed =
        std::ranges::count_if(losses, [&](double loss) { return loss < threshold.loss; });
    const double needed = std::ceil(threshold.fraction * static_cast<double>(losses.size()));
    if (static_cast<double>(passed) >= needed) continue;
    throw std::runtime_error(fmt::format(
        "{} did not learn: {} of {} came below {} times the loss of guessing, and {} must. The "
        "best has {:.4g}, and the worst {:.4g}.",
        what, passed, counted(losses.size(), "network"), threshold.loss, needed,
        std::ranges::min(losses), std::ranges::max(losses)));
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each weight is multiplied and added forwards, for its own gradient, and, except in the first
// layer, to pass the error back.
double flops_per_event(const search::Layers& widths) {
  double flops = 0;
  for (size_t l = 1; l < widths.size(); ++l) {
    flops += (l == 1 ? 4.0 : 6.0) * widths[l - 1] * widths[l];
  }
  return flops;
}

void for_each_wave(engine::Trainer& trainer, std::span<const engine::Candidate> candidates,
                   const BenchContext& context,
                   const std::function<void(engine::Population&)>& run) {
  while (!candidates.empty()) {
    const size_t wanted = std::min(candidates.size(), context.device.properties().wave_size);
    const size_t wave = trainer.wave_capacity(candidates.first(wanted));
    run(*trainer.pack(candidates.first(wave)));
    candidates = candidates.subspan(wave);
  }
}

Timing time_epochs(std::string_view what, std::span<const TrainingCase> cases,
                   const BenchContext& context) {
  Timing timing;
  for (const TrainingCase& training_case : cases) {
    std::vector<double> seconds(training_case.epochs);
    CaseRunner runner(training_case, context);
    runner.train([&](engine::Population& population) {
      for (int epoch = 0; epoch < training_case.epochs; ++epoch) {
        const Stopwatch clock;
        population.advance(epoch + 1, kernels::NeverStop());
        seconds[epoch] += clock.seconds();
      }
    });
    runner.add_to_timing(what, 1, timing);
    timing.first_seconds += seconds.front();
    timing.seconds += median({seconds.begin() + 1, seconds.end()});
  }
  return timing;
}

Timing time_end_to_end(std::string_view what, const TrainingCase& training_case,
                       const BenchContext& context) {
  CaseRunner runner(training_case, context);
  std::vector<double> seconds;
  const Stopwatch repeats;
  do {
    const Stopwatch clock;
    runner.train([](engine::Population& population) {
      population.advance(engine::Population::kToTheEnd, kernels::NeverStop());
    });
    seconds.push_back(clock.seconds());
  } while (seconds.size() < kMaxRepeats && repeats.seconds() < kMaxRepeatSeconds);
  Timing timing{.seconds = std::ranges::min(seconds), .first_seconds = seconds.front()};
  runner.add_to_timing(what, training_case.epochs, timing);
  return timing;
}

}  // namespace lockstep::bench
