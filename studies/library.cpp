#include "lockstep/lockstep.hpp"

#include "io/formats/memory_table.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/inference/predict.hpp"
#include "studies/run/runner.hpp"
#include "studies/start.hpp"

namespace lockstep {
namespace {

results::StudySummary read_and_run(const Node& root, const std::string& name,
                                   const RunOptions& options) {
  studies::Profile profile;
  auto [device, study] =
      studies::start_study(root, name, studies::ResumeState::of(options.database, root, name),
                           options.device, profile, options.warn);
  const kernels::NeverStop never;
  return studies::run_study(std::move(study), *device, options.database,
                            {.interrupt = options.stop == nullptr ? never : *options.stop,
                             .warn = options.warn,
                             .report = [](const studies::RunProgress& /*progress*/) {},
                             .profile = profile});
}

}  // namespace

void warn_on_stderr(const std::string& message) {
  fmt::print(stderr, "warning: {}\n", escape_controls(message, "\n"));
}

results::StudySummary run_study_file(const std::filesystem::path& path, const RunOptions& options) {
  return read_and_run(studies::with_overrides(studies::read_yaml_file(path), options.overrides),
                      path.stem(), options);
}

results::StudySummary run_study_on(const Table& events, const std::string& yaml,
                                   const RunOptions& options) {
  const io::RegisteredTable lent(io::MemoryColumns::of(events));
  Names overrides = options.overrides;
  overrides.push_back("data.path=" + lent.path());
  const Node root = studies::with_overrides(studies::parse_yaml(yaml, "study"), overrides);
  return read_and_run(root, "study", options);
}

Table predict_table(const Table& events, const PredictOptions& options) {
  const io::RegisteredTable lent(io::MemoryColumns::of(events));
  return studies::predict_file({options.database,
                                lent.path(),
                                options.study,
                                options.result,
                                {.trial = options.trial, .device = {options.device}}},
                               options.warn);
}

}  // namespace lockstep
