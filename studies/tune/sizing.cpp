#include "studies/tune/sizing.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {
namespace {

constexpr double kSearchFraction = 0.4;
constexpr double kShutdownFraction =
    0.02;  // These two are for closing the database and the device.
constexpr double kShutdownSeconds = 0.2;

// A typical model takes at most these fractions of the time, and of all device slots' time
// together.
constexpr double kModelTimeFraction = 1.0 / 16;
constexpr double kModelDeviceFraction = 1.0 / 80;

constexpr size_t kMinValidationEvents = 1500;  // So many can tell trials apart.
constexpr int64_t kManySlots = 64;      // So many slots run more trials, which need twice as many.
constexpr int64_t kTrialsPerEvent = 4;  // More trials would only overfit the validation events.
constexpr int64_t kMinTrialLimit = 500;

double round_to_milliseconds(double seconds) {
  return std::max(std::round(seconds * 1000), 1.0) / 1000;
}

int folds_to_score(const Events& events, int64_t slots) {
  const size_t enough = kMinValidationEvents * (slots < kManySlots ? 1 : 2);
  const size_t in_each = std::max<size_t>(events.train.size() / events.fold_count(), 1);
  return std::min(events.fold_count(), static_cast<int>((enough + in_each - 1) / in_each));
}

}  // namespace

Json size_tuning(const Study& study, const kernels::Device& device, std::optional<double> seconds,
                 std::optional<int64_t> trials, bool for_tmva) {
  const Events& events = study.events;
  const double time = seconds.value_or(kDefaultTuningSeconds);
  const auto slots = static_cast<int64_t>(device.parallelism());
  const TimeBudget budget{
      .on_gpu = device.is_gpu(),
      .seconds =
          time * std::min(kModelTimeFraction, kModelDeviceFraction * static_cast<double>(slots))};
  auto [keys, is_search] =
      dynamic_cast<const Tunable&>(*study.family)
          .tune_space(events, {study.settings, budget, for_tmva, study.data.edition});
  if (!is_search) {
    if (seconds || trials) {
      refuse(
          "a sampler tunes itself in one trial, so --seconds and --trials do not apply. Use --set "
          "sampler.draws=N.");
    }
    return keys;
  }

  const int folds = folds_to_score(events, slots);
  Json& search = keys["search"];
  search["method"] = kDefaultMethod;
  int64_t population = std::max<int64_t>(2 * slots / folds, 16);
  if (trials) population = std::min(population, std::max<int64_t>(*trials / 4, 8));
  search["population"] = population;
  if (events.folds.count > 0) search["folds"] = folds;
  search["trials"] = trials.value_or(std::max<int64_t>(
      kTrialsPerEvent * static_cast<int64_t>(events.train.size()), kMinTrialLimit));
  const bool is_timed = seconds || !trials;
  if (is_timed) search["seconds"] = round_to_milliseconds(kSearchFraction * time);

  const int64_t finalists = std::clamp<int64_t>(slots / 4, 8, 32);
  Json final{{"finalists", is_timed ? finalists : std::min(finalists, (*trials + 3) / 4)},
             {"seeds", is_timed ? 4 : 2}};
  if (is_timed) {
    final["seconds"] =
        round_to_milliseconds((1 - kSearchFraction - kShutdownFraction) * time - kShutdownSeconds);
  }
  if (for_tmva) final["ensemble"] = 1;
  keys["final"] = std::move(final);
  return keys;
}

}  // namespace lockstep
