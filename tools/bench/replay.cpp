#include "tools/bench/replay.hpp"

#include <unistd.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <queue>
#include <thread>

#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/run/runner.hpp"

namespace lockstep::bench {
namespace {

struct Recording {
  std::vector<engine::Evaluation> trials;
  std::vector<uint8_t> model;
  size_t slots = 1;
  mutable std::atomic<double> replayed_seconds = 0;
};

class ReplayDevice final : public kernels::Device {
 public:
  explicit ReplayDevice(size_t slots)
      : Device({.name = "simulated", .parallelism = slots, .wave_size = 32 * slots}) {}

  void clear(void* /*data*/, size_t /*bytes*/) override {}
  void upload(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void download(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}

 protected:
  size_t spare_memory() const override { return 0; }
  kernels::DeviceMemory obtain(size_t bytes) override { throw kernels::MemoryCapError(bytes); }
};

// A configuration always stands for the same stored trial.
const engine::Evaluation& stand_in(const Recording& recording, const search::Config& config) {
  return recording.trials[std::hash<std::string>{}(config.key()) % recording.trials.size()];
}

class ReplayPopulation final : public engine::Population {
 public:
  ReplayPopulation(const Recording& recording, std::span<const engine::Candidate> candidates)
      : recording_(recording) {
    for (const engine::Candidate& one : candidates) {
      evaluations_.push_back(stand_in(recording, one.config));
    }
  }

  // The longest go first, each to the slot that is free first.
  void advance(int /*steps*/, const kernels::StopSignal& /*stop*/) override {
    std::vector<double> times;
    times.reserve(evaluations_.size());
    for (const engine::Evaluation& one : evaluations_) times.push_back(one.seconds);
    std::ranges::sort(times, std::greater{});
    std::priority_queue free_at(std::greater{}, std::vector<double>(recording_.slots));
    double last = 0;
    for (const double seconds : times) {
      const double end = free_at.top() + seconds;
      free_at.pop();
      free_at.push(end);
      last = std::max(last, end);
      recording_.replayed_seconds += seconds;
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(last));
  }

  std::vector<engine::Evaluation> evaluate() override { return evaluations_; }
  engine::Snapshot save(size_t /*index*/) const override { return {}; }
  std::unique_ptr<engine::Model> model(size_t /*index*/) const override {
    return engine::deserialise(recording_.model);
  }

 private:
  const Recording& recording_;
  std::vector<engine::Evaluation> evaluations_;
};

class ReplayTrainer final : public engine::Trainer {
 public:
  explicit ReplayTrainer(const Recording& recording) : recording_(recording) {}

  std::string description() const override { return "simulated"; }
  size_t wave_capacity(std::span<const engine::Candidate> all) override { return all.size(); }
  std::unique_ptr<engine::Population> pack(std::span<const engine::Candidate> all) override {
    return std::make_unique<ReplayPopulation>(recording_, all);
  }

 private:
  const Recording& recording_;
};

class ReplayFamily final : public engine::Family {
 public:
  ReplayFamily(const engine::FamilySpec& spec, const Recording& recording)
      : Family(spec), recording_(recording) {}

  std::string default_objective(const engine::Events& /*events*/,
                                const Names& /*varying*/) const override {
    return {};
  }
  void validate_events(const engine::Events& /*events*/, const Warn& /*warn*/) const override {}
  engine::CostEstimate estimate_cost(const search::Config& config, const engine::Events& /*events*/,
                                     const search::Config& /*settings*/) const override {
    const double seconds = stand_in(recording_, config).seconds;
    return {seconds, seconds};
  }
  std::unique_ptr<engine::Trainer> make_trainer(
      engine::Events /*events*/, kernels::Device& /*device*/,
      const engine::TrainerOptions& /*options*/) const override {
    return std::make_unique<ReplayTrainer>(recording_);
  }

 private:
  const Recording& recording_;
};

void record_trials(const results::StudyReader& reader, double stretch, Recording& recording) {
  constexpr size_t kMaxTrials = 4096;
  double total = 0;
  for (results::Trial& trial : reader.trials({.state = results::TrialState::kComplete})) {
    total += trial.seconds.value_or(0);
    if (recording.trials.size() == kMaxTrials) continue;
    recording.trials.push_back({.state = engine::Evaluation::State::kComplete,
                                .metrics = std::move(trial.metrics),
                                .curves = reader.curves(trial.number),
                                .seconds = stretch * trial.seconds.value_or(0)});
  }
  recording.model = engine::serialise(*reader.model(reader.best().number));
  recording.slots = std::max<size_t>(std::llround(total / reader.progress().search_seconds), 1);
}

}  // namespace

Replay replay_search(const std::filesystem::path& database, const Names& overrides, size_t devices,
                     double stretch) {
  results::sqlite::Connection db = results::open_for_reading(database);
  const results::StudyReader reader(db, std::nullopt);
  Recording recording;
  record_trials(reader, stretch, recording);
  const Warn quiet = [](const std::string& /*warning*/) {};
  const Node root = studies::node_from(Json::parse(reader.study().definition), "the stored study");
  studies::Study study = studies::read_study(studies::with_overrides(root, overrides), "", quiet);
  if (study.final || study.scores_on_host() || study.scored_folds > 1 || study.has_final_fit() ||
      study.search.pruning != search::Pruning::kNone) {
    refuse("--replay takes a plain search, without folds, pruning, thresholds or a final model.");
  }
  study.family = std::make_shared<ReplayFamily>(study.spec(), recording);
  const auto open = [&] { return std::make_unique<ReplayDevice>(recording.slots); };
  study.other_devices.assign(devices - 1, {"simulated", open});

  const std::filesystem::path scratch = fmt::format("{}-replay-{}", database.string(), getpid());
  studies::Profile profile;
  const kernels::NeverStop never;
  // The search's own clock starts before the devices open, so this one starts at its first report.
  std::optional<Stopwatch> clock;
  double seconds = 0;
  const auto report = [&](const studies::RunProgress& /*progress*/) {
    if (!clock) clock.emplace();
    seconds = clock->seconds();
  };
  const size_t trials =
      studies::run_study(std::move(study), *open(), scratch, {never, quiet, report, profile})
          .counts.total();
  std::filesystem::remove(scratch);
  return {trials, seconds, recording.replayed_seconds / static_cast<double>(trials),
          recording.replayed_seconds / static_cast<double>(devices * recording.slots)};
}

}  // namespace lockstep::bench
