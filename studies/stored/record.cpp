#include "studies/stored/record.hpp"

#include <numeric>
#include <set>

#include "base/system/parallel.hpp"
#include "studies/config/objective_section.hpp"
#include "studies/config/search_section.hpp"

namespace lockstep::studies {
namespace {

Json objective_json(const Study& study) {
  const Names names = names_of(study.named_objectives());
  return names.size() == 1 ? Json(names.front()) : Json(names);
}

void add_own_sections(const engine::FamilySpec& spec, Json& json) {
  for (const auto& [key, section] : spec.sections.items()) {
    if (spec.final_fit.has_key(key)) continue;
    if (!section.is_object()) json[key] = section;
    for (const auto& item : section.items()) {
      if (section.is_object()) json[key + "." + item.key()] = item.value();
    }
  }
}

void add_regression(const Study& study, Json& json) {
  const Json section = regression_json(study.events.target.regression);
  if (!section.empty()) json["regression"] = section;
}

// The identity maps dotted keys to their values. It leaves out what is at its default, so that a
// study still resumes after a release that declares a new hyperparameter.
Json identity_json(const Study& study) {
  Json json{{"seed", study.search.seed},
            {"model", study.spec().name},
            {"objective", objective_json(study)}};
  const bool is_first_edition = study.data.edition == engine::Edition::kFirst;
  if (!is_first_edition) json["edition"] = study.data.edition;
  if (study.own_metric) {
    const bool minimises = study.objective().direction == engine::Direction::kMinimise;
    json["metric"] = (minimises ? "the lowest " : "the highest ") + study.objective().name;
  }
  if (study.data.independent_of) json["data.independent_of"] = study.events.target.independent_of;
  if (study.events.target.cuts.enabled) json["physics"] = physics_json(study.events.target.cuts);
  add_regression(study, json);
  for (const search::Parameter& setting : study.spec().settings) {
    const search::Value* value = study.settings.find(setting.name);
    if (value == nullptr || study.spec().final_fit.has_key(setting.name)) continue;
    const bool is_optional =
        setting.is_optional() && !(is_first_edition && setting.name == "event_weights");
    if (is_optional || *value != setting.default_value) {
      json[setting.name] = search::as_json(*value);
    }
  }
  add_own_sections(study.spec(), json);
  for (const auto& [parameter, domain] : study.space.dimensions()) {
    const bool is_default =
        !parameter.is_optional() && domain->json() == search::as_json(parameter.default_value);
    if (study.space.can_be_active(parameter) && !is_default) {
      json["space." + parameter.name] = domain->json();
    }
  }
  const Json method = method_json(study);
  for (const auto& [key, value] : method.items()) json["search." + key] = value;
  return json;
}

Json sample_json(const engine::Sample& sample, const engine::Target& target) {
  Json json{{"events", sample.size()},
            {"weight", std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0)}};
  if (target.task != engine::Task::kClassification) return json;
  const std::vector<size_t> counts = sample.class_counts(target.classes.size());
  const std::vector<double> sums = sample.class_weights(target.classes.size());
  for (size_t k = 0; k < counts.size(); ++k) {
    json["classes"][target.classes[k]] = {{"events", counts[k]}, {"weight", sums[k]}};
  }
  return json;
}

Json feature_json(const Column& column, const io::Schema& types) {
  const io::ColumnSchema schema = io::schema_of(types, column.name).value_or(io::ColumnSchema());
  Json json{{"name", column.name}, {"type", io::ColumnSchema{schema.type}.text()}};
  if (!schema.format.value_or("").empty()) json["format"] = schema.format.value_or("");
  if (column.is_text) {
    std::set<int> used(column.codes.begin(), column.codes.end());
    used.erase(Column::kMissing);
    json["levels"] = used.size();
  } else {
    const Extent extent = extent_of(column.numbers);
    json["min"] = extent.low;
    json["max"] = extent.high;
  }
  json["missing"] = column.count_missing();
  return json;
}

// Returns the `data` section by dotted key, without the files, which may move.
Json data_options(const results::StudyRecord& study) {
  const Json data = Json::parse(study.definition).at("data");
  Json options;
  for (const auto& [key, value] : data.items()) {
    if (!contains({"path", "classes", "validation", "test", "spectators"}, key)) {
      options["data." + key] = value;
    }
  }
  return options;
}

Names differences(const Json& stored, const Json& wanted) {
  Json both = stored;
  both.update(wanted);
  const auto shown = [](const Json& identity, const std::string& key) {
    if (identity.contains(key)) return dump(identity.at(key));
    return std::string(key == "edition" ? "1" : "the default");
  };
  Names lines;
  for (const auto& [key, value] : both.items()) {
    if (shown(stored, key) == shown(wanted, key)) continue;
    lines.push_back(
        fmt::format("{} was {} and is now {}", key, shown(stored, key), shown(wanted, key)));
  }
  return lines;
}

}  // namespace

Json definition_json(const Study& study) {
  Json json{{"name", study.name},
            {"seed", study.search.seed},
            {"model", study.spec().name},
            {"edition", study.data.edition}};
  for (auto [key, value] : study.settings.entries()) {
    std::ranges::replace(key, '.', '/');
    json[Json::json_pointer("/" + key)] = search::as_json(value);
  }
  json["data"] = data_json(study.data, study.file, study.events, study.spec().data);
  json.update(study.spec().sections);
  for (const auto& [parameter, domain] : study.space.dimensions()) {
    if (study.space.can_be_active(parameter)) json["space"][parameter.name] = domain->json();
  }
  json["objective"] = objective_json(study);
  if (study.events.target.cuts.enabled) json["physics"] = physics_json(study.events.target.cuts);
  add_regression(study, json);
  Json& search = json["search"] = method_json(study);
  if (study.budget.trials) search["trials"] = *study.budget.trials;
  if (study.budget.seconds) search["seconds"] = *study.budget.seconds;
  search["keep_models"] = study.keep_models;
  if (study.spec().can.checkpoints) search["checkpoint_seconds"] = study.checkpoint_seconds;
  if (study.final) json["final"] = final_json(*study.final);
  return json;
}

Json final_fit_json(const Study& study) {
  Json json = Json::object();
  for (const auto& [key, value] : study.settings.entries()) {
    if (study.spec().final_fit.has_key(key)) json[key] = search::as_json(value);
  }
  const Json& sections = study.spec().sections;
  for (const auto& [key, section] : sections.items()) {
    if (study.spec().final_fit.has_key(key)) json[key] = section;
  }
  return json;
}

Json events_json(const Study& study) {
  const engine::Events& events = study.events;
  const std::vector<Column>& columns = events.train.features.columns;
  auto hash = std::async(side_work(), [&] { return events.hash(); });
  std::vector<Json> features(columns.size());
  in_parallel(columns.size(), columns.size() * events.train.size() * sizeof(double),
              [&](size_t i) { features[i] = feature_json(columns[i], study.file.types); });
  Json json{{"hash", nullptr},
            {"file_columns", study.file.columns},
            {"train", sample_json(events.train, events.target)},
            {"validation", sample_json(events.validation, events.target)},
            {"test", sample_json(events.test, events.target)},
            {"warnings", study.warnings}};
  json["hash"] = hash.get();
  if (study.file.has_decimal_comma) json["has_decimal_comma"] = true;
  if (!features.empty()) json["training_features"] = std::move(features);
  return json;
}

results::StudyRecord record_of(const Study& study) {
  return {.name = study.name,
          .definition = dump(definition_json(study)),
          .identity = dump(identity_json(study)),
          .events = dump(events_json(study)),
          .objectives = study.objectives};
}

Names changes_between(const results::StudyRecord& stored, const results::StudyRecord& wanted) {
  Names changes = differences(Json::parse(stored.identity), Json::parse(wanted.identity));
  if (changes.empty() &&
      Json::parse(stored.events).at("hash") != Json::parse(wanted.events).at("hash")) {
    changes = differences(data_options(stored), data_options(wanted));
    changes.insert(changes.begin(), "the events differ");
  }
  return changes;
}

void check_resumable(const results::StudyRecord& stored, const results::StudyRecord& wanted,
                     const std::filesystem::path& database) {
  const Names changes = changes_between(stored, wanted);
  if (changes.empty()) return;
  std::string list;
  for (const std::string& change : changes) list += "\n  " + change;
  refuse(
      "{} already holds a study {}, and this one cannot continue it:{}\n"
      "Undo the change to resume, or start a new study with --set name=NEW_NAME or --db NEW_FILE.",
      database.string(), quote(stored.name), list);
}

}  // namespace lockstep::studies
