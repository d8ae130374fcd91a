#include "lockstep/lockstep.hpp"

#include "io/formats/memory_table.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/inference/predict.hpp"
#include "studies/run/runner.hpp"
#include "studies/start.hpp"

namespace lockstep {
namespace {

StudySummary read_and_run(const Node& root, const std::string& name, const RunOptions& options) {
  Profile profile;
  auto [device, study] = start_study(root, name, ResumeState::of(options.database, root, name),
                                     options.device, profile, options.warn);
  const kernels::NeverStop never;
  return run_study(std::move(study), *device, options.database,
                   {.interrupt = options.stop == nullptr ? never : *options.stop,
                    .warn = options.warn,
                    .report = [](const RunProgress& /*progress*/) {},
                    .profile = profile});
}

}  // namespace

void warn_on_stderr(const std::string& message) {
  fmt::print(stderr, "warning: {}\n", escape_controls(message, "\n"));
}

StudySummary run_study_file(const std::filesystem::path& path, const RunOptions& options) {
  return read_and_run(with_overrides(read_yaml_file(path), options.overrides), path.stem(),
                      options);
}

StudySummary run_study_on(const Table& events, const std::string& yaml, const RunOptions& options) {
  const RegisteredTable lent(MemoryColumns::of(events));
  Names overrides = options.overrides;
  overrides.push_back("data.path=" + lent.path());
  const Node root = with_overrides(parse_yaml(yaml, "study"), overrides);
  return read_and_run(root, "study", options);
}

Table predict_table(const Table& events, const PredictOptions& options) {
  const RegisteredTable lent(MemoryColumns::of(events));
  return predict_file(
      {options.database, lent.path(), options.study, options.result, {options.trial}},
      options.warn);
}

}  // namespace lockstep
