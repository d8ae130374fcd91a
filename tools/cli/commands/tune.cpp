#include <fstream>
#include <nlohmann/json.hpp>

#include "studies/distributed/job.hpp"
#include "studies/stored/record.hpp"
#include "studies/tune/tuning.hpp"
#include "tools/cli/commands/run.hpp"
#include "tools/cli/display/assumptions.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

TuneRequest request_of(const Arguments& arguments) {
  TuneRequest request{.data = arguments.data_file,
                      .seconds = arguments.seconds,
                      .trials = arguments.trial_budget,
                      .overrides = arguments.overrides,
                      .is_for_tmva = arguments.consumer.has_value()};
  for (const auto& [flag, given] : arguments.wishes) {
    if (given.values.empty()) continue;
    const bool is_share =
        flag == "--test" && given.values.size() == 1 && parse_number(given.values[0]);
    request.wishes.push_back({is_share ? "data.split.test" : given.key, flag, given.values});
  }
  return request;
}

// An earlier file of the same content is no loss, so that the command can be repeated.
void write_study_file(const TunePlan& plan, const fs::path& path) {
  const std::string text = plan.study_file(fs::absolute(path).parent_path());
  std::error_code absent;
  if (fs::is_regular_file(path, absent) && fs::file_size(path) > 0) {
    std::string earlier(text.size(), '\0');
    std::ifstream(path, std::ios::binary).read(earlier.data(), std::ssize(earlier));
    if (earlier == text && fs::file_size(path) == text.size()) return;
    refuse("--write-study: {} exists, and is left as it is. Remove it, or choose another name.",
           path.string());
  }
  save_stream(path, [&](FILE* file) { fmt::print(file, "{}", text); });
  fmt::print(stderr, "Wrote the study to {}.\n", path.string());
}

}  // namespace

int tune(const Arguments& arguments) {
  if (!arguments.is_alone && cluster::launched_ranks() > 1) {
    refuse(
        "tune sizes its search for one device. For several ranks, write the study with --dry-run "
        "--write-study FILE, and run that. With --no-mpi, each process tunes by itself.");
  }
  Profile profile(launch_clock());
  const auto database =
      arguments.dry_run ? std::nullopt : std::optional<fs::path>(arguments.database);
  auto [plan, start] =
      start_tuning(request_of(arguments), database, arguments.device, profile, print_warning);
  auto& [device, study] = start;
  print_assumptions(study);
  if (arguments.output) write_study_file(plan, *arguments.output);
  if (!arguments.dry_run) {
    return run_to_the_end(std::move(study), std::move(device), arguments, profile, launch_clock());
  }
  if (arguments.json) {
    print_json({{"study", study.name},
                {"definition", definition_json(study)},
                {"events", events_json(study)}});
  } else if (!arguments.output) {
    fmt::print("{}", plan.study_file(fs::current_path()));
  }
  return kSuccess;
}

}  // namespace lockstep::cli
