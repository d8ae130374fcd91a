#include "studies/stored/stored_study.hpp"

#include "io/columns/cell.hpp"
#include "io/file_bytes.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"

namespace lockstep::studies {
namespace {

namespace fs = std::filesystem;

// `files` is what files_json wrote: a list of samples, or a map of such lists.
void collect_paths(Json& files, std::vector<Json*>& paths) {
  for (Json& item : files) {
    if (item.is_array()) collect_paths(item, paths);
    if (item.is_string()) paths.push_back(&item);
    for (const char* key : {"path", "labels"}) {
      if (item.contains(key)) paths.push_back(&item.at(key));
    }
  }
}

// Returns the longest suffix of the old path that exists under the folder.
fs::path locate_in(const fs::path& folder, const fs::path& old) {
  fs::path found = folder / old.filename();
  fs::path suffix = old.filename();
  std::error_code absent;
  for (fs::path above = old.parent_path(); above.has_filename(); above = above.parent_path()) {
    suffix = above.filename() / suffix;
    if (fs::exists(folder / suffix, absent)) found = folder / suffix;
  }
  return found;
}

Names moved_paths(const Names& old, const Names& moved) {
  Names new_paths = old;
  std::error_code absent;
  for (size_t i = 0; i < moved.size(); ++i) {
    const auto has_its_name = [&](const fs::path& path) {
      return path.filename() == fs::path(moved[i]).filename();
    };
    if (moved.size() == 1 && fs::is_directory(moved[0], absent)) {
      for (std::string& file : new_paths) file = locate_in(moved[0], file);
    } else if (std::ranges::count_if(old, has_its_name) == 1) {
      new_paths[std::ranges::find_if(old, has_its_name) - old.begin()] = moved[i];
    } else if (moved.size() == old.size()) {
      new_paths[i] = moved[i];
    } else {
      refuse("--data: which of the study's files is {}? Give their folder, or all {} in order: {}.",
             moved[i], old.size(), join(old));
    }
  }
  return new_paths;
}

std::vector<Json*> paths_in(Json& data) {
  std::vector<Json*> paths;
  for (const char* key : {"path", "classes", "validation", "test"}) {
    if (data.contains(key)) collect_paths(data.at(key), paths);
  }
  return paths;
}

void move_files(Json& data, const Names& old, const Names& moved) {
  const std::vector<Json*> paths = paths_in(data);
  if (old.empty() && !moved.empty()) refuse("--data: this study has toy events, and no files.");
  const Names new_paths = moved_paths(old, moved);
  for (const std::string& file : new_paths) {
    if (io::names_no_file(file) && !contains(moved, file)) {
      refuse(
          "the study's events came from {}. Give them again, with --data FILE or from Python as "
          "data=.",
          file == io::kStandardInput ? "standard input" : "a program's memory");
    }
    if (std::error_code absent; !io::names_no_file(file) && !fs::exists(file, absent)) {
      refuse(
          "this needs the study's events, and there is no file {}. Say where they are with --data "
          "FILE or --data FOLDER.",
          file);
    }
  }
  for (Json* path : paths) {
    *path = new_paths[std::ranges::find(old, path->get<std::string>()) - old.begin()];
  }
}

}  // namespace

Names files_of(const results::StudyRecord& stored) {
  Json data = Json::parse(stored.definition).at("data");
  Names files;
  for (const Json* path : paths_in(data)) {
    if (!contains(files, path->get<std::string>())) files.push_back(*path);
  }
  return files;
}

io::Schema types_of(const results::StudyRecord& stored) {
  const Node types = node_from(
      Json::parse(stored.definition).at("data").value("types", Json::object()), "the stored study");
  io::Schema schema;
  for (const Node& type : types.children) schema[type.name] = read_column_type(type);
  return schema;
}

results::MissingValues missing_values_of(const results::StudyRecord& stored) {
  const io::ReadOptions options{
      .missing = Json::parse(stored.definition).at("data").value("missing", Names())};
  results::MissingValues missing{.numbers = io::sentinels_of(options), .texts = options.missing};
  for (const double number : missing.numbers) missing.texts.push_back(shortest(number));
  missing.texts.insert(missing.texts.end(), io::kMissingSpellings.begin(),
                       io::kMissingSpellings.end());
  return missing;
}

Study reload_study(const results::StudyRecord& stored, const Names& moved, const Warn& warn,
                   const std::optional<std::string>& encoding) {
  Json definition = Json::parse(stored.definition);
  definition["edition"] = stored.edition();
  move_files(definition.at("data"), files_of(stored), moved);
  definition.at("data").erase("spectators");
  if (encoding) definition.at("data")["encoding"] = *encoding;
  Study study = read_study(node_from(definition, "the stored study"), stored.name, warn);
  if (Json::parse(stored.events).at("hash") != study.events.hash()) {
    refuse(
        "the events are not those that study {} ran on: its files have changed. Give the "
        "original ones with --data.",
        quote(stored.name));
  }
  return study;
}

std::string study_file_of(const results::StudyRecord& stored, const results::Trial& trial) {
  Json definition = Json::parse(stored.definition);
  const Json search = definition.at("search");
  definition["name"] = fmt::format("{}-trial-{}", stored.name, trial.number);
  definition["edition"] = stored.edition();
  definition["space"] = trial.config.json();
  if (const engine::Measurement* seed = find_named(trial.metrics, results::kOwnSeed)) {
    Json& data = definition.at("data");
    if (data.contains("split")) data["split"].emplace("seed", Json(definition.at("seed")));
    definition["seed"] = static_cast<int64_t>(seed->value);
  }
  definition.erase("search");
  definition.erase("final");
  if (search.contains("folds")) definition["search"]["folds"] = search.at("folds");
  std::string text =
      fmt::format("# Trains trial {} of {} again.\n", trial.number, quote(stored.name));
  const bool was_bred = search.contains("rounds") && !search.contains("pruning") && trial.parent;
  if (was_bred || search.value("resource", "") == "events" ||
      trial.state == results::TrialState::kPruned) {
    text +=
        "# It was trained in stages. Here it starts afresh and runs to its end, so its score "
        "may differ.\n";
  }
  return text + to_yaml(node_from(definition, "the stored study"));
}

}  // namespace lockstep::studies
