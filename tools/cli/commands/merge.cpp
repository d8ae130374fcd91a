// This file implements `merge`, which copies studies into one database and joins those that it can.
#include "results/store/merge.hpp"

#include <nlohmann/json.hpp>

#include "results/store/database/database.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/commands/run.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/display/summary.hpp"

namespace lockstep::cli {
namespace {

Json copy_databases(const Arguments& arguments, results::sqlite::Connection& all) {
  constexpr std::array kChanges{"added", "brought up to date", "there already"};
  Json copies = Json::array();
  for (const std::string& file : arguments.databases) {
    if (std::filesystem::equivalent(file, arguments.database)) continue;
    results::sqlite::Connection from = results::open_for_reading(file);
    for (const std::string& name : results::study_names(from)) {
      const results::CopiedStudy copy = results::copy_study(from, name, all, arguments.database);
      const char* change = kChanges.at(static_cast<size_t>(copy.change));
      print_note(
          fmt::format("{} of {} is {}, as {}.", quote(name), file, change, quote(copy.name)));
      copies.push_back(
          {{"database", file}, {"study", name}, {"as", copy.name}, {"change", change}});
    }
  }
  return copies;
}

// The run has no trials to train. It builds the final model, and scores it.
int finish_merged_study(const Arguments& arguments, const results::StudyRecord& merged) {
  studies::Profile profile;
  studies::Study study;
  try {
    study = studies::reload_study(merged, arguments.moved_data, [](const std::string&) {});
  } catch (const InputError& error) {
    print_warning(fmt::format("{} has all trials, but no final model of its own yet: {}",
                              quote(merged.name), error.what()));
    return kSuccess;
  }
  const studies::ResumeState earlier = studies::ResumeState::of(arguments.database, merged.name);
  const bool was_on_cpu = earlier.device.starts_with("cpu");
  const std::unique_ptr<kernels::Device> device = engine::open_device(
      was_on_cpu ? earlier.device_for(arguments.device) : arguments.device, print_warning);
  const results::StudySummary summary =
      run_with_progress(std::move(study), *device, arguments.database, profile);
  if (!arguments.json) print_summary(summary, false, false);
  return summary.stop_reason == to_text(search::StopReason::kInterrupted) ? kInterrupted : kSuccess;
}

}  // namespace

int merge(const Arguments& arguments) {
  // A file that cannot be read is refused before anything is written.
  for (const std::string& file : arguments.databases) results::open_for_reading(file);
  Json report;
  std::vector<results::StudyRecord> merged;
  {
    results::sqlite::Connection all = results::open_for_writing(arguments.database);
    report = {{"copies", copy_databases(arguments, all)}, {"merged", Json::object()}};
    const std::vector<results::StudyGroup> groups =
        results::join_studies(all, arguments.database, search::merged_method().name);
    for (const auto& [members, name] : groups) {
      if (name.empty()) continue;
      print_note(fmt::format("{} joins {}.", quote(name), join(members, 8)));
      report["merged"][name] = members;
      merged.push_back(results::StudyReader(all, name).study());
    }
    if (groups.size() > 1) {
      print_note(
          "Studies stay apart if their events, splits, spaces or objectives differ. Jobs with "
          "different seeds share a split under data.split.seed.");
    }
  }
  for (const results::StudyRecord& study : merged) {
    if (const int status = finish_merged_study(arguments, study); status != kSuccess) return status;
  }
  if (arguments.json) print_json(report);
  return kSuccess;
}

}  // namespace lockstep::cli
