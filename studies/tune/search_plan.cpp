#include "studies/tune/search_plan.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::studies {
namespace {

constexpr double kDefaultSeconds = 30;

// These two are for closing the database and the device.
constexpr double kShutdownFraction = 0.02;
constexpr double kShutdownSeconds = 0.2;

double round_to_milliseconds(double seconds) {
  return std::max(std::round(seconds * 1000), 1.0) / 1000;
}

// Without --seconds, --trials leaves everything untimed.
std::optional<double> usable_seconds(const SearchRequest& request) {
  if (request.trials && !request.seconds) return std::nullopt;
  return (1 - kShutdownFraction) * request.seconds.value_or(kDefaultSeconds) - kShutdownSeconds;
}

void share_time(const SearchRequest& request, double search_fraction, Json& keys) {
  const std::optional<double> usable = usable_seconds(request);
  if (!usable) return;
  const double search = search_fraction * request.seconds.value_or(kDefaultSeconds);
  keys["search"]["seconds"] = round_to_milliseconds(search);
  keys["final"]["seconds"] = round_to_milliseconds(*usable - search);
}

// Returns the largest size within the time, or else the smallest.
size_t size_within(std::span<const engine::TrialSize> sizes, double seconds) {
  size_t index = 0;
  while (index + 1 < sizes.size() && sizes[index + 1].seconds <= seconds) ++index;
  return index;
}

// Returns a size for each generation. The last generation that a budget starts is lost, so each
// costs only a little more than the one before.
std::vector<engine::TrialSize> growing_sizes(std::span<const engine::TrialSize> sizes) {
  constexpr double kFirstSeconds = 0.03;
  constexpr double kMinRatio = 1.3;
  // Growth ends at the larger of these, so that the time for a number of trials stays bounded.
  constexpr double kLastSeconds = 16;
  constexpr double kLastOverFirst = 30;
  std::vector<engine::TrialSize> chosen{sizes[size_within(sizes, kFirstSeconds)]};
  const double limit = std::max(kLastSeconds, kLastOverFirst * chosen.front().seconds);
  for (const engine::TrialSize& size : sizes) {
    if (size.seconds > kMinRatio * chosen.back().seconds && size.seconds <= limit) {
      chosen.push_back(size);
    }
  }
  return chosen;
}

// What the user has set does not grow.
Json growth_of(std::span<const engine::TrialSize> sizes, const Json& space, const Json& given) {
  Json growth = Json::object();
  for (const engine::TrialSize& size : sizes) {
    for (const auto& [name, factor] : size.factors) {
      if (space.contains(name) && !given.contains(name)) growth[name].push_back(factor);
    }
  }
  return growth;
}

// Every trial trains on all folds, so that the ensemble can take any of them as it is.
void plan_growing_search(const Study& study, int64_t slots, const SearchRequest& request,
                         Json& keys) {
  // Models of so few events are small, and two of them share a GPU's multiprocessor.
  constexpr size_t kFewEvents = 8000;
  constexpr int64_t kManySlots = 64;
  constexpr int kFinalists = 20;
  const engine::Events& events = study.events;
  const int64_t per_slot = slots < kManySlots || events.train.size() < kFewEvents ? 2 : 1;
  keys["search"]["population"] = std::max<int64_t>(per_slot * slots / events.fold_count(), 2);
  if (events.folds.count == 0) keys["search"]["population"] = std::max<int64_t>(slots, 2);
  // What is best among small trials need not be among large ones, and an ensemble needs variety.
  if (slots >= kManySlots) keys["search"]["random_fraction"] = 0.33;
  keys["search"]["keep_models"] = 1;  // The pool keeps those that matter.
  keys["final"] = {{"finalists", kFinalists},
                   {"finalists_by", "ensemble"},
                   {"seeds", request.trials && !request.seconds ? 1 : 2},
                   {"ensemble", kFinalists * events.fold_count()}};
  // The rest of the time goes to predicting, which takes longer on few threads or many events.
  double fraction = slots < kManySlots ? 0.84 : 0.9;
  if (events.folds.count == 0) {
    constexpr double kSecondsPerTestEvent = 1.5e-6;  // This holds beside a GPU.
    const double testing = kSecondsPerTestEvent * static_cast<double>(events.test.size()) /
                           request.seconds.value_or(kDefaultSeconds);
    fraction = slots < kManySlots ? 0.75 : std::clamp(0.95 - testing, 0.75, fraction);
  }
  if (study.data.split.by == SplitBy::kTime) fraction = 0.6;
  share_time(request, fraction, keys);
}

// The trials have one size and train on few folds, and the best go on to the others.
void plan_fixed_search(const Study& study, int64_t slots, const SearchRequest& request,
                       Json& keys) {
  constexpr double kSearchFraction = 0.4;
  constexpr size_t kMinValidationEvents = 2000;  // So many can tell trials apart.
  const engine::Events& events = study.events;
  const size_t in_each = std::max<size_t>(events.train.size() / events.fold_count(), 1);
  if (events.folds.count > 0) {
    keys["search"]["folds"] =
        std::min<size_t>(events.fold_count(), (kMinValidationEvents + in_each - 1) / in_each);
  }
  const bool is_timed = request.seconds || !request.trials;
  const int64_t finalists = std::clamp<int64_t>(slots / 4, 8, 32);
  keys["final"] = {
      {"finalists", is_timed ? finalists : std::min(finalists, (*request.trials + 3) / 4)},
      {"seeds", is_timed ? 4 : 2}};
  share_time(request, kSearchFraction, keys);
}

void take_search_of(const Json& stored, const engine::FamilySpec& spec, Json& keys) {
  keys.erase("space");
  for (const auto& [key, value] : stored.at("search").items()) {
    if (key != "seconds" && key != "trials") keys["search"][key] = value;
  }
  for (const search::Parameter& setting : spec.settings) {
    if (stored.contains(setting.name)) keys[setting.name] = stored.at(setting.name);
  }
}

}  // namespace

Json given_space(const Node& root) {
  const Node space = root.section("space");
  return space.is_map() ? space.json() : Json::object();
}

void restrict_to_space(const Json& space, Json& search) {
  const auto any_remain = [&](Json& values) {
    Json kept = Json::object();
    for (const auto& [name, value] : values.items()) {
      if (space.contains(name)) kept[name] = value;
    }
    values = std::move(kept);
    return !values.empty();
  };
  if (search.contains("growth") && !any_remain(search.at("growth"))) search.erase("growth");
  if (search.contains("presets") && std::ranges::count_if(search.at("presets"), any_remain) == 0) {
    search.erase("presets");
  }
}

Json plan_search(const Study& study, const kernels::Device& device, const SearchRequest& request) {
  const Json space = given_space(request.given);
  auto [keys, sizes] =
      dynamic_cast<const engine::Tunable&>(*study.family)
          .tune_space(study.events, {.settings = study.settings,
                                     .given = space,
                                     .device = device.properties(),
                                     .for_tmva = request.is_for_tmva,
                                     .is_amount = request.is_amount,
                                     .has_budget = request.seconds || request.trials,
                                     .seconds = usable_seconds(request)});
  if (request.trials) keys["search"]["trials"] = *request.trials;
  if (sizes.empty()) return keys;
  const auto slots = static_cast<int64_t>(device.parallelism());
  const Node search = request.given.section("search");
  const bool grows = request.stored_definition.empty() &&
                     std::ranges::none_of(Names{"method", "population", "pruning", "folds"},
                                          [&](const std::string& key) { return search.find(key); });
  keys["search"]["method"] = search::kDefaultMethod;
  if (grows) {
    sizes = growing_sizes(sizes);
    plan_growing_search(study, slots, request, keys);
  } else {
    // A model takes at most a sixteenth of the time, and an eightieth of all slots' time together.
    const double seconds = request.seconds.value_or(kDefaultSeconds) *
                           std::min(1.0 / 16, static_cast<double>(slots) / 80);
    sizes = {sizes[size_within(sizes, seconds)]};
    keys["search"].erase("presets");
    plan_fixed_search(study, slots, request, keys);
  }
  if (!request.stored_definition.empty()) {
    take_search_of(Json::parse(request.stored_definition), study.spec(), keys);
  } else if (Json growth = growth_of(sizes, keys.at("space"), space); !growth.empty()) {
    keys["search"]["growth"] = std::move(growth);
  }
  if (request.is_for_tmva) keys["final"]["ensemble"] = 1;
  return keys;
}

}  // namespace lockstep::studies
