#include "studies/file/study_file.hpp"

#include "studies/event_loader.hpp"
#include "studies/file/keys.hpp"
#include "studies/file/space_section.hpp"
#include "studies/file/yaml.hpp"

namespace lockstep {
namespace {

constexpr int64_t kDefaultTrials = 256;
constexpr int64_t kMaxTrials = 1000000000;
constexpr int64_t kMaxPopulation = 100000;

const Family& read_family(const Node& root) {
  const Node* node = root.find("model");
  return node == nullptr ? *families().front() : *find_family(node->one_of(family_names()));
}

Names keys_of(const Family& family) {
  Names keys = names_of(family.settings());
  for (const Parameter& parameter : family.parameters(Task::kClassification)) {
    keys.push_back("space." + parameter.name);
  }
  return keys;
}

Names objectives_of(const Family& family, Task task) {
  Names names;
  for (const MetricInfo& metric : family.metrics(task)) {
    if (metric.direction != Direction::kNone) names.push_back(metric.name);
  }
  return names;
}

// The one task that has this objective, if there is just one.
std::optional<Task> task_implied_by(const Node& objective, const Family& family) {
  Names all = objectives_of(family, Task::kClassification);
  const Names regression = objectives_of(family, Task::kRegression);
  const bool classifies = contains(all, objective.word());
  all.insert(all.end(), regression.begin(), regression.end());
  const bool regresses = contains(regression, objective.one_of(all));
  if (classifies == regresses) return std::nullopt;
  return regresses ? Task::kRegression : Task::kClassification;
}

MetricInfo read_objective(const Node* node, const Family& family, const Target& target) {
  const Names allowed = objectives_of(family, target.task);
  if (node != nullptr && !contains(allowed, node->text)) {
    node->fail("{} does not measure {}. Choose from: {}; or set data.task.", node->text,
               to_text(target.task), join(allowed));
  }
  const std::vector<MetricInfo> metrics = family.metrics(target.task);
  return *find_named(metrics, node == nullptr ? family.default_objective(target) : node->text);
}

void read_search(const Node& search, Study& study, const Warn& warn) {
  study.method = methods().data();
  if (const Node* node = search.find("method")) {
    study.method = find_named(methods(), node->one_of(names_of(methods())));
  }
  for (const Method& other : methods()) {
    for (const std::string& key : other.own_settings) {
      if (const Node* node = search.find(key); node != nullptr && &other != study.method) {
        warn(fmt::format("{}: this has no effect unless the method is {}.", node->place(),
                         other.name));
      }
    }
  }
  const auto integer = [&](std::string_view key, int64_t low, int64_t high, int64_t fallback) {
    const Node* node = search.find(key);
    return static_cast<int>(node == nullptr ? fallback : node->integer(low, high));
  };
  SearchSettings& settings = study.search;
  settings.population = integer("population", 1, kMaxPopulation, study.method->default_population);
  settings.points = integer("points", 2, kMaxPopulation, settings.points);
  settings.restart_after = integer("restart_after", 1, kMaxTrials, settings.restart_after);
  study.keep_models = integer("keep_models", 1, kMaxTrials, study.keep_models);

  if (const Node* node = search.find("seconds")) {
    if (node->number() <= 0) node->expected("a number above 0");
    study.budget.seconds = node->number();
  }
  if (search.find("trials") != nullptr ||
      (!study.budget.seconds && !study.method->ends_by_itself)) {
    study.budget.trials = integer("trials", 1, kMaxTrials, kDefaultTrials);
  }
}

void warn_of_futile_search(const Node& root, const Study& study, const Warn& warn) {
  const double size = study.space_size();
  if (size == 1 && root.find("search") != nullptr) {
    warn("nothing under space varies, so there is one trial. Give choices or a range to search.");
  }
  if (const auto trials = study.budget.trials;
      study.method->ends_by_itself && trials && static_cast<double>(*trials) < size) {
    warn(
        fmt::format("search.trials covers only the first {} of the grid's {} points, which lie in "
                    "one corner of the space. The method random spreads them out.",
                    with_commas(*trials), shortest(size)));
  }
}

}  // namespace

Study load_study(const std::filesystem::path& path, const Names& overrides, const Warn& warn) {
  Node root = read_yaml_file(path);
  if (!root.is_map()) root.expected("a study: keys with values, such as \"data:\"");
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  const Family& family = read_family(root);
  check_keys(root, keys_of(family));

  Study study{.name = path.stem().string(), .family = &family};
  if (const Node* node = root.find("name")) study.name = node->word();
  if (const Node* node = root.find("seed")) study.search.seed = node->integer(0, INT64_MAX);
  for (const Parameter& setting : family.settings()) {
    const Node* node = root.find(setting.name);
    study.settings.set(setting.name,
                       node == nullptr ? setting.fallback : read_value(*node, setting));
  }
  read_search(root.section("search"), study, warn);
  study.data = read_data_section(root.get("data"));

  const Node* objective = root.find("objective");
  const auto hint = objective == nullptr ? std::nullopt : task_implied_by(*objective, family);
  LoadedEvents loaded = load_events(study.data, study.search.seed, hint, warn);
  study.events = std::move(loaded.events);
  study.file_columns = loaded.file_columns;
  family.check(study.events);

  study.objective = read_objective(objective, family, study.events.target);
  study.space =
      read_space(root.section("space"), family.parameters(study.events.target.task), warn);
  warn_of_futile_search(root, study, warn);
  return study;
}

}  // namespace lockstep
