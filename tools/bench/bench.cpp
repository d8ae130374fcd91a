#include "tools/bench/bench.hpp"

#include "base/system/stopwatch.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "engine/registry.hpp"

namespace lockstep::bench {
namespace {

constexpr int kMostRepeats = 3;
constexpr double kSecondsOfRepeats = 0.4;

// As a search would propose them: with every parameter that applies, and no other.
std::vector<Candidate> candidates_of(const Exercise& exercise) {
  const std::vector<Parameter> parameters =
      create_family("mlp")->spec().of(exercise.events.task()).parameters;
  std::vector<Candidate> candidates;
  for (const Config& network : exercise.networks) {
    Config& config = candidates.emplace_back().config = defaults_of(parameters, network);
    config.set("epochs", int64_t{exercise.epochs});
  }
  return candidates;
}

// An exercise with its events and candidates on the host.
class Drill {
 public:
  Drill(const Exercise& exercise, const Rig& rig)
      : exercise_(exercise),
        rig_(rig),
        events_(exercise.events.generate()),
        candidates_(candidates_of(exercise)) {}

  // Starts afresh, and calls advance(population) for each wave.
  template <class Advance>
  void train(Advance advance) {
    const bool regresses = events_.target.task == Task::kRegression;
    TrainerOptions options{.objective = regresses ? "rmse" : "log_loss", .warn = rig_.warn};
    options.settings.set("precision", rig_.precision);
    const std::unique_ptr<Trainer> trainer =
        create_family("mlp")->make_trainer(events_, rig_.device, options);
    device_ = trainer->description();
    evaluations_.clear();
    for_each_wave(*trainer, candidates_, rig_, [&](Population& population) {
      advance(population);
      std::ranges::move(population.evaluate(), std::back_inserter(evaluations_));
    });
  }

  // Adds the work of `epochs` epochs, and the losses.
  void account(std::string_view what, int epochs, Timing& timing) const {
    const EventSet& set = exercise_.events;
    const double visits = static_cast<double>(set.training) * epochs;
    std::vector<double> losses;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      losses.push_back(relative_loss(evaluations_[i], events_.target));
      if (evaluations_[i].state != Evaluation::State::kComplete) continue;
      const auto network = mlp::Architecture::of(candidates_[i].config, set.inputs, set.outputs);
      timing.updates += static_cast<double>(network.parameters()) * visits;
      timing.flops += flops_per_event(network.widths) * visits;
    }
    require_learning(fmt::format("{}, on {} inputs,", what, set.inputs), losses, exercise_.bars);
    timing.device = device_;
    timing.losses.insert(timing.losses.end(), losses.begin(), losses.end());
  }

 private:
  const Exercise& exercise_;
  const Rig& rig_;
  Events events_;
  std::vector<Candidate> candidates_;
  std::string device_;
  std::vector<Evaluation> evaluations_;
};

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each weight is multiplied and added forwards, for its own gradient, and, except in the first
// layer, to pass the error back.
double flops_per_event(const Layers& widths) {
  double flops = 0;
  for (size_t l = 1; l < widths.size(); ++l) {
    flops += (l == 1 ? 4.0 : 6.0) * widths[l - 1] * widths[l];
  }
  return flops;
}

void for_each_wave(Trainer& trainer, std::span<const Candidate> candidates, const Rig& rig,
                   const std::function<void(Population&)>& run) {
  while (!candidates.empty()) {
    const size_t wanted = std::min(candidates.size(), rig.device.properties().wave_size);
    const size_t wave = trainer.wave_capacity(candidates.first(wanted));
    run(*trainer.pack(candidates.first(wave)));
    candidates = candidates.subspan(wave);
  }
}

double Timing::median_loss() const { return median(losses); }

Timing time_epochs(std::string_view what, std::span<const Exercise> exercises, const Rig& rig) {
  Timing timing;
  for (const Exercise& exercise : exercises) {
    std::vector<double> seconds(exercise.epochs);
    Drill drill(exercise, rig);
    drill.train([&](Population& population) {
      for (int epoch = 0; epoch < exercise.epochs; ++epoch) {
        const Stopwatch clock;
        population.advance(epoch + 1, kernels::NeverStop());
        seconds[epoch] += clock.seconds();
      }
    });
    drill.account(what, 1, timing);
    timing.first_seconds += seconds.front();
    timing.seconds += median({seconds.begin() + 1, seconds.end()});
  }
  return timing;
}

Timing time_whole(std::string_view what, const Exercise& exercise, const Rig& rig) {
  Drill drill(exercise, rig);
  std::vector<double> seconds;
  const Stopwatch repeats;
  do {
    const Stopwatch clock;
    drill.train([](Population& population) {
      population.advance(Population::kToTheEnd, kernels::NeverStop());
    });
    seconds.push_back(clock.seconds());
  } while (seconds.size() < kMostRepeats && repeats.seconds() < kSecondsOfRepeats);
  Timing timing{.seconds = std::ranges::min(seconds), .first_seconds = seconds.front()};
  drill.account(what, exercise.epochs, timing);
  return timing;
}

}  // namespace lockstep::bench
