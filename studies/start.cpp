#include "studies/start.hpp"

#include <algorithm>

#include "base/system/parallel.hpp"
#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/run/background.hpp"

namespace lockstep::studies {
namespace {

constexpr double kSecondsToOpenGpu = 0.3;
constexpr double kGpuCandidates = 128;  // So many train at once, each as fast as alone.
constexpr int kSampleSize = 64;

// A grid's first candidates all come from one corner, so the sample is drawn at random.
engine::CostEstimate mean_cost(const Study& study) {
  const std::vector<search::Proposal> sample =
      search::make_random(study.space, {})->ask(kSampleSize);
  engine::CostEstimate mean{};
  for (const search::Proposal& proposal : sample) {
    const engine::CostEstimate cost =
        study.family->estimate_cost(proposal.config, study.events, study.settings);
    mean.cpu_seconds += cost.cpu_seconds / static_cast<double>(sample.size());
    mean.gpu_seconds += cost.gpu_seconds / static_cast<double>(sample.size());
  }
  return mean;
}

}  // namespace

ResumeState ResumeState::of(const std::filesystem::path& database, const std::string& name) {
  std::optional<results::sqlite::Connection> db = results::open_if_in_use(database);
  if (!db || !contains(results::study_names(*db), name)) return {};
  const results::StudySummary stored = results::StudyReader(*db, name).progress();
  if (stored.counts.total() == 0) return {};
  return {stored.study.edition(), stored.device, stored.study.definition};
}

ResumeState ResumeState::of(const std::filesystem::path& database, const Node& root,
                            const std::string& default_name) {
  const Node* name = root.find("name");
  return of(database, name == nullptr ? default_name : name->scalar());
}

void ResumeState::set_edition(Node& root) const {
  if (edition != engine::kLatestEdition) set_default(root, "edition", edition, "the stored study");
}

engine::DeviceChoice ResumeState::device_for(const engine::DeviceChoice& choice) const {
  if (choice.name == "auto" && device.starts_with("cuda") && engine::count_gpus() == 0) {
    refuse(
        "this study last ran on {}, and no GPU can be used here; lockstep --version says why. To "
        "go on with other rounding, add --device cpu.",
        device);
  }
  return engine::match_stored_device(choice, device);
}

bool is_sooner_on_cpu(const Study& study, size_t threads) {
  double trials = study.space_size();
  if (study.budget.trials) trials = std::min(trials, static_cast<double>(*study.budget.trials));
  const double concurrent = study.scored_folds * std::min<double>(trials, study.search.population);
  trials *= study.scored_folds;
  if (const std::optional<FinalSettings>& final = study.final) {
    trials += std::min<double>(final->finalists, trials) * final->seeds * study.events.fold_count();
  }
  const engine::CostEstimate cost = mean_cost(study);
  const double cpu_rate = std::min(concurrent, static_cast<double>(threads)) / cost.cpu_seconds;
  const double gpu_rate = std::min(concurrent, kGpuCandidates) / cost.gpu_seconds;
  const double cpu_seconds = std::min(trials / cpu_rate, study.budget.seconds.value_or(INFINITY));
  // The CPU wins if the GPU, once open, would not finish as many trials in the CPU's time.
  return cpu_rate > 0 && cpu_rate >= gpu_rate * (1 - kSecondsToOpenGpu / cpu_seconds);
}

std::vector<OtherDevice> other_devices_of(const engine::DeviceChoice& choice,
                                          const kernels::Device& first) {
  if (choice.name == "auto" && !first.is_gpu()) return {};
  std::vector<OtherDevice> others;
  for (const engine::DeviceChoice& one : engine::list_devices(choice)) {
    others.push_back({one.name, [one] { return engine::open_device(one, {}); }});
  }
  others.erase(others.begin());
  return others;
}

// Opening a GPU takes long, so the events are read meanwhile, unless they are so few that the study
// may not need it. The device opens on this thread, since CUDA selects a GPU for each thread.
StartedStudy start_study(Node root, const std::string& default_name, const ResumeState& earlier,
                         engine::DeviceChoice choice, Profile& profile, const Warn& warn) {
  constexpr std::chrono::milliseconds kQuickRead{20};
  limit_host_threads(choice.threads);
  earlier.set_edition(root);
  const engine::DeviceChoice given = std::exchange(choice, earlier.device_for(choice));
  StartedStudy started;
  Background reader(profile, Phase::kReading);
  reader.post([&] { started.study = read_study(root, default_name, warn); });
  const bool is_automatic = choice.name == "auto";
  if (!is_automatic || !reader.ends_within(kQuickRead)) {
    started.device = engine::open_device(choice, warn);
  }
  reader.wait();
  if (is_automatic && is_sooner_on_cpu(started.study, host_threads())) {
    choice.name = "cpu";
    started.device.reset();
  }
  if (!started.device) started.device = engine::open_device(choice, warn);
  Study& study = started.study;
  study.other_devices = other_devices_of(given, *started.device);
  if (given.name == "auto") {
    // A further GPU helps only if a generation has candidates for it.
    const double trials = std::min({study.space_size(), 1.0 * study.search.population,
                                    static_cast<double>(study.budget.trials.value_or(INT64_MAX))});
    const auto filled =
        static_cast<size_t>(trials * study.scored_folds - 1) / started.device->parallelism();
    study.other_devices.resize(std::min(study.other_devices.size(), filled));
  }
  return started;
}

}  // namespace lockstep::studies
