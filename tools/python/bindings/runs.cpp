// This file binds run, tune and the evaluator.
#include <nlohmann/json.hpp>

#include "base/system/host_memory.hpp"
#include "results/store/trial_table.hpp"
#include "studies/config/yaml.hpp"
#include "studies/evaluator.hpp"
#include "studies/run/runner.hpp"
#include "studies/start.hpp"
#include "studies/stored/record.hpp"
#include "studies/tune/tuning.hpp"
#include "tools/cli/commands/run.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/cli/display/summary.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

namespace fs = std::filesystem;

// A StudySource is a study file or, if there is none, a study as JSON.
struct StudySource {
  std::optional<fs::path> file;
  std::string json;
  Names overrides;
  std::optional<studies::OwnMetric> metric;

  Node root() const {
    return studies::with_overrides(
        file ? studies::read_yaml_file(*file) : studies::node_from(Json::parse(json), "the study"),
        overrides);
  }
};

// This holds a study's name, and the run's result if that is not the default one.
using RunOutcome = std::pair<std::string, std::optional<int64_t>>;

RunOutcome run_to_completion(studies::StartedStudy& start, const fs::path& database,
                             bool shows_progress, CallContext& context, studies::Profile& profile,
                             std::optional<Stopwatch> clock = {}) {
  std::optional<cli::ProgressDisplay> display;
  if (shows_progress) display.emplace(start.study);
  const auto report = [&](const studies::RunProgress& progress) {
    if (display) display->report(progress);
  };
  const results::StudySummary summary =
      studies::run_study(std::move(start.study), *start.device, database,
                         {context, context.warn(), report, profile, clock});
  const auto warn_once = [&](const std::string& warning) {
    if (!context.has_warned(warning)) context.warn()(warning);
  };
  std::ranges::for_each(summary.warnings, warn_once);
  return {summary.study.name,
          summary.result == summary.default_result ? std::nullopt : std::optional(summary.result)};
}

RunOutcome run_source(const StudySource& source, const fs::path& database,
                      const engine::DeviceChoice& device, bool shows_progress,
                      CallContext& context) {
  studies::Profile profile;
  const std::string name = source.file ? source.file->stem().string() : "study";
  const Node root = source.root();
  studies::StartedStudy start = studies::start_study(
      root, name, studies::ResumeState::of(database, root, name), device, profile, context.warn());
  if (source.metric) studies::use_own_metric(*source.metric, start.study);
  return run_to_completion(start, database, shows_progress, context, profile);
}

// This holds the key that a keyword sets, its name and its values.
using Keyword = std::tuple<std::string, std::string, Names>;

class TuneCall {
 public:
  TuneCall(std::string data, std::optional<double> seconds, std::optional<int64_t> trials,
           const std::vector<Keyword>& keywords, bool is_for_tmva, Names overrides,
           std::optional<fs::path> study_file, std::optional<studies::OwnMetric> metric)
      : request_{.data = std::move(data),
                 .seconds = seconds,
                 .trials = trials,
                 .overrides = std::move(overrides),
                 .is_for_tmva = is_for_tmva,
                 .metric = std::move(metric)},
        study_file_(std::move(study_file)) {
    for (const auto& [key, name, values] : keywords) request_.flags.push_back({key, name, values});
  }

  // Returns what `tune --dry-run --json` prints.
  std::string plan(const engine::DeviceChoice& device, CallContext& context) const {
    studies::Profile profile;
    const studies::Study study = start(std::nullopt, device, profile, context).study;
    return dump({{"study", study.name},
                 {"definition", studies::definition_json(study)},
                 {"events", studies::events_json(study)}});
  }

  RunOutcome run(const fs::path& database, const engine::DeviceChoice& device, bool shows_progress,
                 bool shows_profile, CallContext& context) const {
    const Stopwatch clock;
    studies::Profile profile;
    profile.counts_kernels = shows_profile;
    studies::StartedStudy started = start(database, device, profile, context);
    RunOutcome outcome =
        run_to_completion(started, database, shows_progress, context, profile, clock);
    profile.enter(studies::Phase::kFinishing);
    if (shows_profile) {
      cli::print_profile(profile, {peak_host_memory(), started.device->peak_memory()});
    }
    return outcome;
  }

 private:
  studies::StartedStudy start(const std::optional<fs::path>& database,
                              const engine::DeviceChoice& device, studies::Profile& profile,
                              CallContext& context) const {
    studies::Tuning tuning =
        studies::start_tuning(request_, database, device, profile, context.warn());
    if (study_file_) cli::write_study_file(tuning.plan, *study_file_);
    return std::move(tuning.start);
  }

  studies::TuneRequest request_;
  std::optional<fs::path> study_file_;
};

// Returns the trials and their predictions.
std::pair<Table, Table> evaluate_json(studies::Evaluator& evaluator, const std::string& json,
                                      CallContext& context) {
  std::vector<Node> configs;
  for (const Json& config : Json::parse(json)) {
    configs.push_back(studies::node_from(config, fmt::format("configuration {}", configs.size())));
  }
  auto [trials, predictions] = evaluator.evaluate(configs, context, context.warn());
  return {results::TrialTable::of(trials).table, std::move(predictions)};
}

}  // namespace

void bind_runs(py::module_& module) {
  py::class_<StudySource>(module, "Source")
      .def(py::init<std::optional<fs::path>, std::string, Names,
                    std::optional<studies::OwnMetric>>());
  module.def("run", &run_source, WithoutGil());
  py::class_<TuneCall>(module, "TuneCall")
      .def(py::init<std::string, std::optional<double>, std::optional<int64_t>,
                    const std::vector<Keyword>&, bool, Names, std::optional<fs::path>,
                    std::optional<studies::OwnMetric>>())
      .def("plan", &TuneCall::plan, WithoutGil())
      .def("run", &TuneCall::run, WithoutGil());
  py::class_<studies::Evaluator>(module, "Evaluator").def("evaluate", &evaluate_json, WithoutGil());
  module.def(
      "open_evaluator",
      [](const StudySource& source, const engine::DeviceChoice& device, bool reports_predictions,
         CallContext& context) {
        return std::make_unique<studies::Evaluator>(source.root(), device, source.metric,
                                                    reports_predictions, context.warn());
      },
      WithoutGil());
}

}  // namespace lockstep::python
