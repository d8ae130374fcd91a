#include "studies/config/search_section.hpp"

#include "studies/config/space_section.hpp"

namespace lockstep::studies {
namespace {

constexpr int64_t kDefaultTrials = 256;
constexpr int64_t kMaxTrials = 1000000000;
constexpr int64_t kMaxPopulation = 100000;
constexpr int kMaxRounds = 100;
constexpr int kDefaultPbtRounds = 8;
constexpr int kMinPbtPopulation = 4;

// These follow the order of Pruning.
Names pruning_names() { return {"none", "halving", "hyperband"}; }

int integer_under(const Node& section, std::string_view key, int64_t low, int64_t high,
                  int64_t default_value) {
  const Node* node = section.find(key);
  return static_cast<int>(node == nullptr ? default_value : node->integer(low, high));
}

std::optional<double> seconds_under(const Node& section, std::string_view key = "seconds") {
  const Node* node = section.find(key);
  if (node == nullptr) return std::nullopt;
  if (node->number() <= 0) node->expected("a number above 0");
  return node->number();
}

void warn_of_unused_keys(const Node& search, const Names& keys, const std::string& unless,
                         const Warn& warn) {
  for (const std::string& key : keys) {
    if (const Node* node = search.find(key)) {
      warn(fmt::format("{}: this has no effect unless {}.", node->location(), unless));
    }
  }
}

void read_pruning(const Node& search, const search::Method& method,
                  search::SearchSettings& settings, const Warn& warn) {
  settings.pruning = method.pruning;
  if (const Node* node = search.find("pruning")) {
    const Names names = pruning_names();
    settings.pruning =
        static_cast<search::Pruning>(std::ranges::find(names, node->one_of(names)) - names.begin());
    if (method.pruning != search::Pruning::kNone && settings.pruning != method.pruning) {
      node->fail("the method {} prunes in its own way. Leave this out, or choose another method.",
                 method.name);
    }
  }
  const bool is_pbt = settings.pruning == search::Pruning::kPbt;
  settings.rounds =
      integer_under(search, "rounds", 2, kMaxRounds, is_pbt ? kDefaultPbtRounds : settings.rounds);
  settings.factor = integer_under(search, "factor", 2, kMaxRounds, settings.factor);
  if (const Node* node = search.find("resource")) {
    settings.prunes_over_events = node->one_of({"epochs", "events"}) == "events";
  }
  if (settings.pruning == search::Pruning::kNone) {
    warn_of_unused_keys(search, {"rounds"}, "search.pruning is set, or the method is pbt", warn);
  }
  if (settings.pruning == search::Pruning::kNone || is_pbt) {
    warn_of_unused_keys(search, {"factor", "resource"}, "search.pruning is set", warn);
    settings.prunes_over_events = false;
  }
}

search::Growth read_growth(const Node& section) {
  search::Growth growth;
  if (!section.is_map()) {
    section.expected("factors for hyperparameters, such as {epochs: [1, 2, 4]}");
  }
  for (const Node& parameter : section.children) {
    std::vector<int>& factors =
        growth.emplace_back(search::GrowingParameter{parameter.name}).factors;
    for (const Node& factor : parameter.items()) {
      factors.push_back(static_cast<int>(factor.integer(1, kMaxPopulation)));
    }
    if (factors.empty()) parameter.expected("at least one factor");
  }
  return growth;
}

void check_growth(const Node& section, const search::Space& space) {
  Names whole;
  for (const search::Dimension& dimension : space.dimensions()) {
    const search::Parameter& parameter = dimension.parameter;
    if (parameter.is<int64_t>() || parameter.is<search::Layers>()) whole.push_back(parameter.name);
  }
  section.allow_only(whole);
}

}  // namespace

void read_search_section(const Node& search, Study& study, const Warn& warn) {
  const Node* named = search.find("method");
  if (named != nullptr && named->text == search::merged_method().name) {
    study.method = &search::merged_method();
  } else {
    study.method = find_named(search::methods(), named == nullptr
                                                     ? search::kDefaultMethod
                                                     : named->one_of(names_of(search::methods())));
  }
  const search::Method& method = *study.method;
  for (const search::Method& other : search::methods()) {
    if (&other == &method) continue;
    warn_of_unused_keys(search, other.own_settings, "the method is " + other.name, warn);
  }
  search::SearchSettings& settings = study.search;
  read_pruning(search, method, settings, warn);
  const int min_population = settings.pruning == search::Pruning::kPbt ? kMinPbtPopulation : 1;
  settings.population = integer_under(search, "population", min_population, kMaxPopulation,
                                      method.default_population);
  settings.points = integer_under(search, "points", 2, kMaxPopulation, settings.points);
  settings.restart_after =
      integer_under(search, "restart_after", 1, kMaxTrials, settings.restart_after);
  if (const Node* fraction = search.find("random_fraction")) {
    settings.random_fraction = fraction->number();
    if (!search::Limits{0, 1}.admit(settings.random_fraction)) {
      fraction->expected("a number from 0 to 1");
    }
  }
  if (const Node* growth = search.find("growth")) settings.growth = read_growth(*growth);
  study.keep_models = integer_under(search, "keep_models", 1, kMaxTrials, study.keep_models);
  study.scored_folds = integer_under(search, "folds", 1, INT32_MAX, study.events.fold_count());

  study.checkpoint_seconds =
      seconds_under(search, "checkpoint_seconds").value_or(study.checkpoint_seconds);
  if (!study.spec().can.checkpoints) {
    warn_of_unused_keys(search, {"checkpoint_seconds"}, "the model is sampled", warn);
  }

  study.budget.seconds = seconds_under(search);
  if (search.find("trials") != nullptr || (!study.budget.seconds && !method.is_exhaustive)) {
    study.budget.trials = integer_under(search, "trials", 1, kMaxTrials, kDefaultTrials);
  }
}

void read_presets(const Node& search, Study& study) {
  const Node* list = search.find("presets");
  if (list == nullptr) return;
  if (!list->is_list()) list->expected("a list, such as [{}, {activation: tanh}]");
  std::vector<search::Parameter> parameters;
  for (const search::Dimension& dimension : study.space.dimensions()) {
    parameters.push_back(dimension.parameter);
  }
  for (const Node& item : list->children) {
    item.allow_only(names_of(parameters));
    search::Config& preset = study.presets.emplace_back();
    for (const Node& value : item.children) {
      if (find_named(study.search.growth, value.name) != nullptr) {
        value.fail("this grows under search.growth, so no preset can set it.");
      }
      preset.set(value.name, read_value(value, *find_named(parameters, value.name)));
    }
  }
}

void check_search(const Node& root, const Study& study, const Warn& warn) {
  if (study.scored_folds > study.events.fold_count()) {
    root.get("search").get("folds").fail(
        "the events have {}. Lower this, or raise data.split.folds.",
        counted(study.events.fold_count(), "fold"));
  }
  check_growth(root.section("search").section("growth"), study.space);
  if (study.final && study.final->by_ensemble && study.search.pruning != search::Pruning::kNone) {
    root.get("final")
        .get("finalists_by")
        .fail("under pruning or pbt, the finalists are chosen by score. Leave this out.");
  }
  const std::vector<search::Dimension>& dimensions = study.space.dimensions();
  if (study.search.pruning == search::Pruning::kPbt &&
      std::ranges::none_of(dimensions, &search::Dimension::can_adjust)) {
    Names adjustable;
    for (const search::Dimension& dimension : dimensions) {
      if (dimension.parameter.adjustable) adjustable.push_back(dimension.parameter.name);
    }
    root.get("search").get("method").fail(
        "pbt changes hyperparameters during training, and none that can change varies. Give a "
        "range under space to one of: {}.",
        join(adjustable));
  }
  const double size = study.space_size();
  const Node search = root.section("search");
  const auto asks_for_search = [](const Node& key) { return key.name != "folds"; };
  if (size == 1 && std::ranges::any_of(search.children, asks_for_search)) {
    warn("nothing under space varies, so there is one trial. Give choices or a range to search.");
  }
  if (const auto trials = study.budget.trials;
      study.method->is_exhaustive && trials && static_cast<double>(*trials) < size) {
    warn(
        fmt::format("search.trials covers only the first {} of the grid's {} points, which lie in "
                    "one corner of the space. The method random spreads them out.",
                    with_commas(*trials), shortest(size)));
  }
}

FinalSettings read_final_section(const Node& final) {
  constexpr int kMaxModels = 10000;
  const FinalSettings defaults;
  const Node* by = final.find("finalists_by");
  return {.finalists = integer_under(final, "finalists", 1, kMaxModels, defaults.finalists),
          .seeds = integer_under(final, "seeds", 1, kMaxRounds, defaults.seeds),
          .ensemble = integer_under(final, "ensemble", 1, kMaxModels, defaults.ensemble),
          .seconds = seconds_under(final),
          .by_ensemble = by != nullptr && by->one_of({"score", "ensemble"}) == "ensemble"};
}

Json method_json(const Study& study) {
  const search::SearchSettings& settings = study.search;
  Json json{{"method", study.method->name}, {"population", settings.population}};
  Json own{{"points", settings.points}, {"restart_after", settings.restart_after}};
  // A study that was stored without this key must still resume.
  if (settings.random_fraction > 0) own["random_fraction"] = settings.random_fraction;
  for (const std::string& key : study.method->own_settings) {
    if (own.contains(key)) json[key] = own.at(key);
  }
  if (settings.pruning == search::Pruning::kHalving ||
      settings.pruning == search::Pruning::kHyperband) {
    json["pruning"] = pruning_names()[static_cast<size_t>(settings.pruning)];
    json["resource"] = settings.prunes_over_events ? "events" : "epochs";
    json["factor"] = settings.factor;
  }
  if (settings.pruning != search::Pruning::kNone) json["rounds"] = settings.rounds;
  for (const search::Config& preset : study.presets) {
    json["presets"].push_back(preset.entries().empty() ? Json::object() : preset.json());
  }
  for (const auto& [name, factors] : settings.growth) json["growth"][name] = factors;
  if (study.data.split.folds > 0) json["folds"] = study.scored_folds;
  return json;
}

Json final_json(const FinalSettings& final) {
  Json json{{"finalists", final.finalists}, {"seeds", final.seeds}, {"ensemble", final.ensemble}};
  if (final.by_ensemble) json["finalists_by"] = "ensemble";
  if (final.seconds) json["seconds"] = *final.seconds;
  return json;
}

}  // namespace lockstep::studies
