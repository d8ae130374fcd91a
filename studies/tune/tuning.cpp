#include "studies/tune/tuning.hpp"

#include <mutex>
#include <ranges>

#include "base/system/parallel.hpp"
#include "io/file_bytes.hpp"
#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/run/background.hpp"

namespace lockstep::studies {
namespace {

// Returns the studies NAME, NAME-2, ... as far as the database has them.
std::vector<results::StudyRecord> studies_named(const std::filesystem::path& database,
                                                const std::string& stem) {
  std::optional<results::sqlite::Connection> db = results::open_if_in_use(database);
  if (!db) return {};
  const Names names = results::study_names(*db);
  std::vector<results::StudyRecord> found;
  for (std::string name = stem; contains(names, name);
       name = fmt::format("{}-{}", stem, found.size() + 1)) {
    found.push_back(results::StudyReader(*db, name).study());
  }
  return found;
}

// The table is read while the device opens.
Tuning plan_tuning(const TuneRequest& request, const ResumeState& earlier,
                   std::span<const results::StudyRecord> same_name,
                   const engine::DeviceChoice& choice, Profile& profile, const Warn& warn) {
  std::unique_ptr<TunePlan> plan;
  Background reader(profile, Phase::kReading);
  reader.post([&] { plan = std::make_unique<TunePlan>(request, earlier, warn); });
  StartedStudy start{engine::open_device(earlier.device_for(choice), warn)};
  reader.wait();
  profile.enter(Phase::kPreprocessing);
  std::vector<OtherDevice> others = other_devices_of(choice, *start.device);
  start.study = plan->complete(*start.device, request.ranks * (1 + others.size()), warn);
  start.study.other_devices = std::move(others);
  plan->choose_name(start.study, same_name, warn);
  return {std::move(*plan), std::move(start)};
}

// Only a plan under a stored study's own edition and search shows whether this is that study.
std::optional<Tuning> plan_under(const results::StudyRecord& stored, const TuneRequest& request,
                                 std::span<const results::StudyRecord> same_name,
                                 const engine::DeviceChoice& choice, Profile& profile,
                                 const Warn& warn) {
  std::mutex mutex;
  Names warnings;
  const Warn hold = [&](const std::string& warning) {
    const std::scoped_lock lock(mutex);
    warnings.push_back(warning);
  };
  try {
    Tuning tuning = plan_tuning(request, {stored.edition(), {}, stored.definition}, same_name,
                                choice, profile, hold);
    if (find_named(same_name, tuning.start.study.name) == nullptr) return std::nullopt;
    std::ranges::for_each(warnings, warn);
    return tuning;
  } catch (const InputError&) {
    return std::nullopt;  // The stored study was not refused, so this is another.
  }
}

Tuning plan_unnamed(const TuneRequest& request, const std::filesystem::path& database,
                    const engine::DeviceChoice& choice, Profile& profile, const Warn& warn) {
  const std::vector<results::StudyRecord> same_name =
      studies_named(database, default_name_of(request));
  std::error_code absent;
  const std::filesystem::path table = io::TableAddress::parse(request.data).path;
  const bool can_read_twice = table != io::kStandardInput && !is_fifo(table, absent);
  for (const results::StudyRecord& stored : same_name | std::views::reverse) {
    if (stored.edition() == engine::kLatestEdition || !can_read_twice) continue;
    std::optional<Tuning> tuning = plan_under(stored, request, same_name, choice, profile, warn);
    if (tuning) return std::move(*tuning);
  }
  return plan_tuning(request, {}, same_name, choice, profile, warn);
}

}  // namespace

Tuning start_tuning(const TuneRequest& request,
                    const std::optional<std::filesystem::path>& database,
                    const engine::DeviceChoice& choice, Profile& profile, const Warn& warn) {
  limit_host_threads(choice.threads);
  const Node keys = requested_keys(request);
  if (!database) return plan_tuning(request, {}, {}, choice, profile, warn);
  if (const Node* name = keys.find("name")) {
    return plan_tuning(request, ResumeState::of(*database, name->scalar()), {}, choice, profile,
                       warn);
  }
  Tuning tuning = plan_unnamed(request, *database, choice, profile, warn);
  const ResumeState earlier = ResumeState::of(*database, tuning.start.study.name);
  const engine::DeviceChoice kept = earlier.device_for(choice);
  if (kept.name != choice.name && !earlier.device.starts_with(tuning.start.device->name())) {
    tuning.start.device.reset();
    tuning.start.device = engine::open_device(kept, warn);
    tuning.start.study.other_devices = other_devices_of(choice, *tuning.start.device);
  }
  return tuning;
}

}  // namespace lockstep::studies
