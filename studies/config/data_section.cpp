#include "studies/config/data_section.hpp"

#include "io/text_file.hpp"

namespace lockstep::studies {
namespace {

// These follow the order of NegativeWeights, of Copies, and of SplitBy from its second value.
Names policy_names() { return {"keep", "absolute", "ignore"}; }
Names copies_names() { return {"auto", "together", "apart"}; }
Names split_column_keys() { return {"group", "time", "event_number"}; }

template <class Choice>
Choice read_choice(const Node& node, const Names& names) {
  return static_cast<Choice>(std::ranges::find(names, node.one_of(names)) - names.begin());
}

std::vector<Node> scalars_under(const Node& data, std::string_view key, bool needs_one) {
  const Node* node = data.find(key);
  if (node == nullptr) return {};
  std::vector<Node> items = node->items();
  if (needs_one && items.empty()) node->expected("at least one value");
  for (const Node& item : items) item.scalar();
  return items;
}

double read_fraction(const Node& split, std::string_view key, bool has_files,
                     double default_value) {
  const Node* node = split.find(key);
  if (node == nullptr) return has_files ? 0 : default_value;
  const double fraction = node->number();
  if (fraction < 0 || fraction >= 1) node->expected("a fraction from 0 to below 1, such as 0.2");
  if (has_files && fraction > 0) {
    node->fail("data.{} gives these events. Keep one of the two.", key);
  }
  return fraction;
}

SplitSpec read_split(const Node& section, const DataSpec& spec) {
  constexpr int64_t kMaxFolds = 100;
  SplitSpec split;
  if (const Node* node = section.find("seed")) split.seed = node->integer(0, INT64_MAX);
  split.is_given = section.children.size() > (split.seed ? 1 : 0);
  const bool has_validation_files = !spec.validation_files.empty();
  split.validation = read_fraction(section, "validation", has_validation_files, split.validation);
  split.test = read_fraction(section, "test", !spec.test_files.empty(), split.test);
  if (const Node* node = section.find("folds")) {
    split.folds = static_cast<int>(node->integer(2, kMaxFolds));
    if (has_validation_files || (section.find("validation") != nullptr && split.validation > 0)) {
      node->fail("folds take the place of the validation events. Keep one of the two.");
    }
    split.validation = 0;
  }
  if (split.validation + split.test >= 1) {
    section.fail("validation, {}, and test, {}, leave no events for training.", split.validation,
                 split.test);
  }
  const Names keys = split_column_keys();
  for (size_t i = 0; i < keys.size(); ++i) {
    const Node* node = section.find(keys[i]);
    if (node == nullptr) continue;
    if (split.column) node->fail("{} splits the events already. Keep one.", split.column->key);
    split.by = static_cast<SplitBy>(i + 1);
    split.column = *node;
  }
  if (const Node* node = section.find("shuffle")) {
    split.shuffles = node->boolean();
    if (split.shuffles && split.column && split.by == SplitBy::kTime) {
      node->fail("{} splits the events already. Keep one.", split.column->key);
    }
  }
  return split;
}

Json split_json(const SplitSpec& split) {
  Json json =
      split.folds > 0 ? Json{{"folds", split.folds}} : Json{{"validation", split.validation}};
  json["test"] = split.test;
  if (split.shuffles) json["shuffle"] = true;
  if (split.seed) json["seed"] = *split.seed;
  if (split.column) {
    json[split_column_keys()[static_cast<size_t>(split.by) - 1]] = split.column->text;
  }
  return json;
}

char read_delimiter(const Node& node) {
  const std::string& word = node.scalar();
  if (word == "tab" || word == "\\t") return '\t';
  if (word == "space") return ' ';
  if (word.size() != 1 || word.find_first_of("\"\r\n") == 0) {
    node.expected("one character, tab or space");
  }
  return word[0];
}

void refuse_keys(const Node& data, const Names& keys, std::string_view reason) {
  for (const std::string& key : keys) {
    if (const Node* node = data.find(key)) node->fail("{} Remove this key.", reason);
  }
}

void apply_requirements(const Node& data, const engine::DataRequirements& requirements,
                        DataSpec& spec) {
  if (!requirements.target) {
    refuse_keys(data,
                {"target", "classes", "labels", "task", "signal", "balance_classes",
                 "exact_classes", "categorical", "spectators", "independent_of", "parameters"},
                "this model describes how numbers are distributed, and predicts no target.");
    spec.task = engine::Task::kDensity;
  }
  if (!requirements.takes_negative_weights && !spec.negative_weights) {
    // The family refuses them, so no warning is due.
    spec.negative_weights = NegativeWeights::kKeep;
  }
  if (!requirements.features.empty()) {
    refuse_keys(data, {"features", "ignore"}, "this model names its own columns.");
    spec.features = requirements.features;
    spec.ranges = requirements.ranges;
  }
  if (!requirements.holds_out) {
    refuse_keys(data, {"split", "validation", "test", "copies"},
                "this model is fitted to all events.");
    spec.split = {.validation = 0, .test = 0, .is_given = true};
    spec.copies = Copies::kApart;
  }
}

DataSpec read_toy(const Node& data, const Node& toy, const engine::DataRequirements& requirements) {
  constexpr int64_t kMaxEvents = 100000000;
  for (const Node& other : data.children) {
    if (&other != &toy) other.fail("data.toy gives the events. Keep one of the two.");
  }
  DataSpec spec{.toy_events = parse_number(toy.scalar()) ? toy.integer(1, kMaxEvents) : 0};
  apply_requirements(data, requirements, spec);
  return spec;
}

void read_luminosity(const Node& data, DataSpec& spec) {
  const Node* node = data.find("luminosity");
  if (node == nullptr) return;
  spec.luminosity = node->number();
  if (!(spec.luminosity > 0)) node->expected("a number above 0");
  if (!spec.has_cross_sections()) node->fail("no sample has a cross_section for it to multiply.");
}

void add_column_keys(const DataSpec& spec, const engine::Events& events, bool has_own_features,
                     Json& json) {
  Names features = names_of(events.train.features.columns);
  features.resize(features.size() - spec.parameters.size());
  if (!has_own_features) json["features"] = features;
  for (const Node& spectator : spec.spectators) json["spectators"].push_back(spectator.text);
  for (const Node& parameter : spec.parameters) json["parameters"].push_back(parameter.text);
  if (spec.independent_of) json["independent_of"] = events.target.independent_of;
}

void add_reading_keys(const io::ReadOptions& reading, Json& json) {
  json["missing"] = reading.missing;
  if (reading.decimal) json["decimal"] = std::string(1, *reading.decimal);
  if (reading.skip_lines) json["skip_lines"] = *reading.skip_lines;
  if (reading.format) json["format"] = *reading.format;
  if (reading.encoding) json["encoding"] = *reading.encoding;
  if (reading.header) json["header"] = *reading.header;
  if (reading.delimiter) json["delimiter"] = std::string(1, *reading.delimiter);
}

}  // namespace

io::ColumnSchema read_column_type(const Node& node) {
  const std::optional<io::ColumnSchema> schema = io::ColumnSchema::parse(node.scalar());
  if (!schema) {
    node.expected(
        "number, category, date, boolean, identifier or text. A unit may follow number, and dmy, "
        "mdy or ymd may follow date");
  }
  return *schema;
}

void read_file_options(const Node& data, io::ReadOptions& options) {
  if (const Node* node = data.find("header")) options.header = node->boolean();
  if (const Node* node = data.find("delimiter")) options.delimiter = read_delimiter(*node);
  if (const Node* node = data.find("decimal")) options.decimal = node->one_of({".", ","})[0];
  if (const Node* node = data.find("skip_lines")) options.skip_lines = node->integer(0, INT32_MAX);
  if (const Node* node = data.find("format")) options.format = node->one_of(io::text_formats());
  if (const Node* node = data.find("encoding")) {
    if (const auto error = io::encoding_name_error(node->scalar())) node->fail("{}", *error);
    options.encoding = node->text;
  }
  if (const Node* node = data.find("missing")) {
    options.missing.clear();
    for (const Node& item : node->items()) {
      if (item.is_list() || item.is_map()) item.expected("a value, perhaps in quotes");
      options.missing.emplace_back(trim(item.text));
    }
  }
}

DataSpec read_data_section(const Node& data, const engine::DataRequirements& requirements) {
  if (const Node* toy = data.find("toy");
      toy != nullptr && (parse_number(toy->scalar()) || toy->boolean())) {
    return read_toy(data, *toy, requirements);
  }
  DataFilesReader files(data);
  DataSpec spec{.files = files.training(),
                .validation_files = files.given("validation"),
                .test_files = files.given("test"),
                .target = scalars_under(data, "target", true),
                .features = scalars_under(data, "features", true),
                .ignore = scalars_under(data, "ignore", false),
                .categorical = scalars_under(data, "categorical", false),
                .spectators = scalars_under(data, "spectators", false),
                .parameters = scalars_under(data, "parameters", false)};
  read_luminosity(data, spec);
  read_file_options(data, spec.reading);
  if (const Node* node = data.find("types")) {
    if (!node->is_map()) {
      node->expected("a map from columns to their types, such as {zip: category}");
    }
    spec.types = node->children;
    std::ranges::for_each(spec.types, read_column_type);
  }

  spec.split = read_split(data.section("split"), spec);
  if (const Node* node = data.find("weight")) spec.weight = *node;
  if (const Node* node = data.find("cut")) spec.cut = *node;
  if (const Node* node = data.find("exact_classes")) spec.exact_classes = node->boolean();
  if (const Node* node = data.find("signal")) spec.signal = *node;
  if (const Node* node = data.find("independent_of")) spec.independent_of = *node;
  if (const Node* node = data.find("balance_classes")) spec.balance_classes = node->boolean();
  if (const Node* node = data.find("task")) {
    const bool regresses = node->one_of({"classification", "regression"}) == "regression";
    if (regresses && spec.has_class_files()) {
      node->fail("data.classes makes this a classification.");
    }
    spec.task = regresses ? engine::Task::kRegression : engine::Task::kClassification;
  }
  if (const Node* node = data.find("negative_weights")) {
    spec.negative_weights = read_choice<NegativeWeights>(*node, policy_names());
  }
  if (const Node* node = data.find("copies")) {
    spec.copies = read_choice<Copies>(*node, copies_names());
  }
  apply_requirements(data, requirements, spec);
  return spec;
}

Json data_json(const DataSpec& spec, const FileFacts& file, const engine::Events& events,
               const engine::DataRequirements& requirements) {
  const engine::Target& target = events.target;
  if (spec.toy_events) return {{"toy", *spec.toy_events > 0 ? Json(*spec.toy_events) : Json(true)}};
  Json json{{spec.has_class_files() ? "classes" : "path", files_json(spec.files)}};
  if (!spec.validation_files.empty()) json["validation"] = files_json(spec.validation_files);
  if (!spec.test_files.empty()) json["test"] = files_json(spec.test_files);
  if (!file.has_own_split && requirements.holds_out) json["split"] = split_json(spec.split);
  if (requirements.target) {
    if (!spec.has_class_files()) json["target"] = file.target_columns;
    json["task"] = to_text(target.task);
  }
  if (target.has_signal()) json["signal"] = target.classes[target.signal];
  add_column_keys(spec, events, !requirements.features.empty(), json);
  for (const auto& [name, schema] : file.types) json["types"][name] = schema.text();
  if (spec.weight) json["weight"] = spec.weight->text;
  if (spec.cut) json["cut"] = spec.cut->text;
  if (spec.exact_classes) json["exact_classes"] = *spec.exact_classes;
  if (spec.copies && requirements.holds_out) {
    json["copies"] = copies_names()[static_cast<size_t>(*spec.copies)];
  }
  json["negative_weights"] =
      policy_names()[static_cast<size_t>(spec.negative_weights.value_or(NegativeWeights::kKeep))];
  if (requirements.target) json["balance_classes"] = spec.balance_classes;
  add_reading_keys(spec.reading, json);
  return json;
}

}  // namespace lockstep::studies
