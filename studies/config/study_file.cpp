#include "studies/config/study_file.hpp"

#include "engine/evaluation/supervised_metrics.hpp"
#include "studies/config/keys.hpp"
#include "studies/config/objective_section.hpp"
#include "studies/config/search_section.hpp"
#include "studies/config/space_section.hpp"
#include "studies/config/templates.hpp"
#include "studies/config/yaml.hpp"
#include "studies/dataset/event_loader.hpp"

namespace lockstep::studies {
namespace {

Names keys_of(const engine::Family& family) {
  Names keys = names_of(family.spec().settings);
  std::ranges::copy(names_of(family.spec().own_keys), std::back_inserter(keys));
  for (const search::Parameter& parameter :
       family.spec().of(engine::Task::kClassification).parameters) {
    keys.push_back("space." + parameter.name);
  }
  return keys;
}

const Node* find_dotted(const Node& section, std::string_view key) {
  const size_t dot = key.find('.');
  const Node* child = section.find(key.substr(0, dot));
  return child == nullptr || dot == std::string_view::npos
             ? child
             : find_dotted(*child, key.substr(dot + 1));
}

// A key of another model is a sign that `model` was forgotten.
void check_keys_of(const Node& root, const engine::Family& family) {
  const Names keys = keys_of(family);
  std::map<std::string, Names> owners;
  for (const engine::FamilyEntry& entry : engine::families()) {
    for (const std::string& key : keys_of(*entry.create(nullptr))) {
      owners[key].push_back("model: " + entry.name);
    }
  }
  for (const auto& [key, models] : owners) {
    if (const Node* node = contains(keys, key) ? nullptr : find_dotted(root, key)) {
      node->fail("unknown key for model: {}. It belongs to {}.", family.spec().name, join(models));
    }
  }
  check_keys(root, keys);
}

void check_capabilities(const Node& root, const Study& study) {
  const engine::FamilySpec& spec = study.spec();
  if (const Node* node = root.find("final"); node != nullptr && !spec.can.ensembles) {
    const Names& sections = spec.final_fit.keys;
    node->fail("{} has no ensembles. {}", spec.name,
               sections.empty() ? "Remove this section."
                                : fmt::format("Its final model is set under {}.", join(sections)));
  }
  if (const Node* node = find_dotted(root, "data.split.folds");
      node != nullptr && !spec.can.folds) {
    node->fail("{} cannot be cross-validated. Use data.split.validation.", spec.name);
  }
  if (study.data.independent_of && !spec.can.ensembles) {
    study.data.independent_of->fail("this needs model: mlp.");
  }
  if (study.search.prunes_over_events && !spec.can.event_fractions) {
    root.get("search")
        .get("resource")
        .fail("{} needs all events. Leave this out to prune over {}.", spec.name, spec.step_unit);
  }
  if (study.search.pruning == search::Pruning::kPbt && !spec.can.pbt) {
    root.get("search").get("method").fail(
        "{} needs the same hyperparameters for all of its {}. Choose another method.", spec.name,
        spec.step_unit);
  }
}

search::Config read_family_settings(const Node& root, const engine::Family& family) {
  search::Config settings;
  for (const search::Parameter& setting : family.spec().settings) {
    const Node* node = find_dotted(root, setting.name);
    if (node == nullptr && setting.is_optional()) continue;
    settings.set(setting.name,
                 node == nullptr ? setting.default_value : read_value(*node, setting));
  }
  return settings;
}

Study read_settings(const Node& root) {
  const auto family = family_of(root);
  Node outside_space = root;  // The keys of `space` may depend on the others.
  std::erase_if(outside_space.children, [](const Node& node) { return node.name == "space"; });
  check_keys_of(outside_space, *family);
  Study study{.family = engine::create_family(family->spec().name, &root)};
  check_keys_of(root, *study.family);
  if (const Node* node = root.find("name")) study.name = node->scalar();
  if (const Node* node = root.find("seed")) study.search.seed = node->integer(0, INT64_MAX);
  study.settings = read_family_settings(root, *study.family);
  study.data = read_data_section(root.get("data"), study.spec().data);
  study.data.edition = edition_of(root);
  study.data.reading.skips_hashed_rows = study.data.edition == engine::Edition::kFirst;
  study.data.reading.has_first_edition_cells = study.data.edition == engine::Edition::kFirst;
  if (!study.spec().data.needs_validation && study.data.split.by == SplitBy::kTime &&
      study.data.edition != engine::Edition::kFirst) {
    study.data.split.validation = 0;
  }
  if (const SplitSpec& split = study.data.split;
      split.column && split.by == SplitBy::kEventNumber && split.folds == 0) {
    split.column->fail("an event's fold is its number modulo data.split.folds, which is missing.");
  }
  return study;
}

void warn_of_unused_rows(Study& study, const Warn& warn) {
  if (!study.spec().data.target || study.spec().can.ensembles ||
      study.data.split.by != SplitBy::kTime || study.events.validation.size() == 0 ||
      study.settings.given<std::string>("sampler.final.events") == "all") {
    return;
  }
  warn(study.warnings.emplace_back(
      "the latest rows before the test choose among the trials, so no model learns from them. "
      "Set sampler.final.events: all to end with one that does."));
}

void read_search_and_final(const Node& root, Study& study, const Warn& warn) {
  read_search_section(root.section("search"), study, warn);
  check_capabilities(root, study);
  if (const Node* node = root.find("final")) study.final = read_final_section(*node);
  if (study.final || !study.spec().can.ensembles) return;
  // The best trial of a split by time has yet to see the latest events.
  study.final = FinalSettings{.finalists = 1, .seeds = 1, .is_implicit = true};
  if (!study.refits()) study.final.reset();
}

// A stored study has its samples' scales, and not their cross-sections.
void take_scales(std::span<const double> scales, DataSpec& spec) {
  for (DataFiles* files : {&spec.files, &spec.validation_files, &spec.test_files}) {
    for (DataFile& file : *files) {
      file.scale = scales.front();
      scales = scales.subspan(1);
    }
  }
}

// A study's objective must mean the same in all of its trials.
void keep_first_edition_metrics(const engine::Objectives& objectives, kernels::CutSettings& cuts) {
  const Names names = names_of(objectives);
  if (contains(names, "significance") || contains(names, "ams")) cuts.min_background_events = 0;
  if (contains(names, "separation")) cuts.balances_separation = false;
}

}  // namespace

std::shared_ptr<const engine::Family> family_of(const Node& root) {
  const Node* node = root.find("model");
  return engine::create_family(node == nullptr ? engine::families().front().name
                                               : node->one_of(names_of(engine::families())));
}

engine::Edition edition_of(const Node& root) {
  const Node* node = root.find("edition");
  if (node == nullptr) return engine::kLatestEdition;
  return static_cast<engine::Edition>(node->integer(1, static_cast<int>(engine::kLatestEdition)));
}

RawDataset read_study_dataset(Node& root, const Warn& warn) {
  fill_templates(root, warn);
  Study study = read_settings(root);
  read_search_and_final(root, study,
                        [](const std::string&) {});  // A typo need not wait for a long file.
  if (const std::optional<size_t> count = study.data.toy_events) {
    const auto* simulator = dynamic_cast<const engine::ToySimulator*>(study.family.get());
    if (simulator == nullptr) {
      refuse("data.toy: {} has no events before it is trained. Give data.path.", study.spec().name);
    }
    return raw_dataset_of(
        simulator->simulate(study.search.seed, *count > 0 ? count : std::nullopt));
  }
  Names warnings;
  RawDataset raw =
      read_raw_dataset(study.data, task_implied_by_objective(root, *study.family),
                       [&](const std::string& sentence) { warn(warnings.emplace_back(sentence)); });
  raw.warnings = std::move(warnings);
  if (raw.ordering_date) {
    set_default(root, "data.split.time", *raw.ordering_date, "the order of the rows");
  }
  return raw;
}

Study split_study(const Node& root, const std::string& default_name, RawDataset raw,
                  const Warn& warn) {
  Study study = read_settings(root);
  if (study.name.empty()) study.name = default_name;
  if (!study.spec().tasks.contains(raw.target.task)) {
    refuse("model: {} does not do {}. Set data.task, or choose another model.", study.spec().name,
           to_text(raw.target.task));
  }
  study.objectives = read_objectives(root, *study.family, {raw.target});
  read_physics(root, study, raw);
  take_scales(raw.scales, study.data);
  if (study.data.edition == engine::Edition::kFirst) {
    keep_first_edition_metrics(study.objectives, raw.target.cuts);
  }
  study.warnings = raw.warnings;
  study.file = {raw.file_columns, raw.target_columns, raw.has_own_split, raw.types,
                raw.has_decimal_comma};
  const Node space = root.section("space");
  const Node* embedding = space.find("category_embedding");
  const LoadOptions options{.seed = study.split_seed(),
                            .pools_categories = space.find("min_category_count") != nullptr,
                            .indexes_categories = embedding != nullptr && embedding->text != "0"};
  const Warn add_warning = [&](const std::string& sentence) {
    warn(study.warnings.emplace_back(sentence));
  };
  LoadedEvents loaded = load_events(std::move(raw), study.data, options, add_warning);
  study.events = std::move(loaded.events);
  study.row_folds = std::move(loaded.row_folds);
  study.test_clusters = std::move(loaded.test_clusters);
  study.file.copies = loaded.copies;
  study.family->validate_events(study.events, add_warning);
  return study;
}

std::vector<search::Parameter> parameters_of(const Study& study) {
  const engine::Target& target = study.events.target;
  std::vector<search::Parameter> parameters = study.spec().of(target.task).parameters;
  search::Parameter* loss = find_named(parameters, "loss");
  if (loss != nullptr && target.task == engine::Task::kRegression) {
    loss->default_value = engine::loss_names().at(static_cast<size_t>(target.regression.loss));
  }
  return parameters;
}

void read_plan(const Node& root, Study& study, const Warn& warn) {
  study.settings = read_family_settings(root, *study.family);
  study.events.target.regression = read_regression(root, study);
  study.space = read_space(root.section("space"), parameters_of(study), warn);
  warn_of_unused_rows(study, warn);
  read_search_and_final(root, study, warn);
  read_presets(root.section("search"), study);
  check_search(root, study, warn);
  for (const auto& [parameter, domain] : study.space.dimensions()) {
    if (parameter.tries_default_first && !study.method->is_exhaustive &&
        root.section("space").find(parameter.name) == nullptr) {
      study.first_values.set(parameter.name, parameter.default_value);
    }
  }
  engine::TrainerOptions options = study.trainer_options(warn);
  study.objectives = read_objectives(root, *study.family, study.events, options.varying);
  for (const engine::MetricInfo& objective : study.objectives) {
    options.objective = objective.name;
    study.family->validate_options(options, study.events);
  }
}

Study read_study(Node root, const std::string& default_name, const Warn& warn) {
  RawDataset raw = read_study_dataset(root, warn);
  Study study = split_study(root, default_name, std::move(raw), warn);
  read_plan(root, study, warn);
  return study;
}

Node with_overrides(Node root, const Names& overrides) {
  if (!root.is_map()) root.expected("a study: keys with values, such as \"data:\"");
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  return root;
}

Study load_study(const std::filesystem::path& path, const Names& overrides, const Warn& warn) {
  return read_study(with_overrides(read_yaml_file(path), overrides), path.stem().string(), warn);
}

}  // namespace lockstep::studies
