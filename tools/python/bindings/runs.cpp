// This file binds run, tune and the evaluator.
#include <nlohmann/json.hpp>

#include "results/store/trial_table.hpp"
#include "studies/config/yaml.hpp"
#include "studies/evaluator.hpp"
#include "studies/run/runner.hpp"
#include "studies/start.hpp"
#include "studies/tune/tuning.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

namespace fs = std::filesystem;

// A StudySource is a study file or, if there is none, a study as JSON.
struct StudySource {
  std::optional<fs::path> file;
  std::string json;
  Names overrides;

  Node root() const {
    return studies::with_overrides(
        file ? studies::read_yaml_file(*file) : studies::node_from(Json::parse(json), "the study"),
        overrides);
  }
};

// This holds a study's name, and the run's result if that is not the default one.
using RunOutcome = std::pair<std::string, std::optional<int64_t>>;

RunOutcome run_to_completion(studies::StartedStudy start, const fs::path& database,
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
  return run_to_completion(
      studies::start_study(root, name, studies::ResumeState::of(database, root, name), device,
                           profile, context.warn()),
      database, shows_progress, context, profile);
}

// This holds the key that a keyword sets, its name and its values.
using Keyword = std::tuple<std::string, std::string, Names>;

RunOutcome tune_table(const std::string& data, std::optional<double> seconds,
                      std::optional<int64_t> trials, const std::vector<Keyword>& keywords,
                      bool is_for_tmva, const Names& overrides, const fs::path& database,
                      const engine::DeviceChoice& device, bool shows_progress,
                      CallContext& context) {
  const Stopwatch clock;
  studies::Profile profile;
  studies::TuneRequest request{.data = data,
                               .seconds = seconds,
                               .trials = trials,
                               .overrides = overrides,
                               .is_for_tmva = is_for_tmva};
  for (const auto& [key, name, values] : keywords) request.flags.push_back({key, name, values});
  return run_to_completion(
      studies::start_tuning(request, database, device, profile, context.warn()).start, database,
      shows_progress, context, profile, clock);
}

Table evaluate_json(studies::Evaluator& evaluator, const std::string& json, CallContext& context) {
  std::vector<Node> configs;
  for (const Json& config : Json::parse(json)) {
    configs.push_back(studies::node_from(config, fmt::format("configuration {}", configs.size())));
  }
  return results::TrialTable::of(evaluator.evaluate(configs, context, context.warn())).table;
}

}  // namespace

void bind_runs(py::module_& module) {
  py::class_<StudySource>(module, "Source")
      .def(py::init<std::optional<fs::path>, std::string, Names>());
  module.def("run", &run_source, WithoutGil());
  module.def("tune", &tune_table, WithoutGil());
  py::class_<studies::Evaluator>(module, "Evaluator").def("evaluate", &evaluate_json, WithoutGil());
  module.def(
      "open_evaluator",
      [](const StudySource& source, const engine::DeviceChoice& device, CallContext& context) {
        return std::make_unique<studies::Evaluator>(source.root(), device, context.warn());
      },
      WithoutGil());
}

}  // namespace lockstep::python
