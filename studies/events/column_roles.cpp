#include "studies/events/column_roles.hpp"

#include <map>

namespace lockstep {
namespace {

// A name, or else a position from 0, or from -1 at the end.
std::string resolve(const Node& reference, const CsvFile& file) {
  const Names& names = file.names();
  if (contains(names, reference.word())) return reference.text;
  const std::optional<int64_t> position = parse_integer(reference.text);
  if (!position) reference.fail("{}", file.explain_absence(reference.text));
  const int64_t width = std::ssize(names);
  if (*position < -width || *position >= width) {
    reference.fail("{} has {}, numbered from 0, so there is none at {}.", file.path(),
                   counted(names.size(), "column"), *position);
  }
  return names[(*position + width) % width];
}

// Gives each column one role at most.
class Roster {
 public:
  explicit Roster(const CsvFile& file) : file_(file) {}

  std::string take(const Node& reference) {
    std::string name = resolve(reference, file_);
    const auto [entry, is_new] = keys_.emplace(name, reference.key);
    if (!is_new) reference.fail("column {} is already given as {}.", quote(name), entry->second);
    return name;
  }

  Names take_all(const std::vector<Node>& references) {
    Names names;
    for (const Node& reference : references) names.push_back(take(reference));
    return names;
  }

  bool has(const std::string& name) const { return keys_.contains(name); }

 private:
  const CsvFile& file_;
  std::map<std::string, std::string> keys_;
};

Names other_columns(const Roster& roster, std::span<const CsvFile> files, const Warn& warn) {
  const CsvFile& first = files.front();
  Names features;
  for (size_t i = 0; i < first.names().size(); ++i) {
    const std::string& name = first.names()[i];
    if (roster.has(name)) continue;
    // Most often a row number, which gives away the label of a sorted file.
    if (first.has_header() && (name == positional_name(i) || name.starts_with("Unnamed: "))) {
      warn(
          fmt::format("{}: column {} has no name, and is left out. To use it, list {} under "
                      "data.features.",
                      first.path(), i, quote(name)));
    } else {
      features.push_back(name);
    }
  }
  for (const CsvFile& file : files.subspan(1)) {
    Names extra = file.names();
    std::erase_if(extra, [&](const std::string& name) { return contains(first.names(), name); });
    if (extra.empty()) continue;
    warn(fmt::format("{} has columns that {} lacks, and they are left out: {}.", file.path(),
                     first.path(), join(extra)));
  }
  return features;
}

}  // namespace

Names named_columns(const DataSpec& spec) {
  Names names;
  for (const std::vector<Node>* references : {&spec.target, &spec.features}) {
    for (const Node& reference : *references) {
      if (!parse_integer(reference.text)) names.push_back(reference.text);
    }
  }
  return names;
}

ColumnRoles assign_roles(const DataSpec& spec, std::span<const CsvFile> files, const Warn& warn) {
  const CsvFile& first = files.front();
  for (const CsvFile& file : files) {
    if (file.has_header() || first.has_header() || file.names() == first.names()) continue;
    refuse("{} has {} and {} has {}. Files without a header must have the same columns.",
           file.path(), counted(file.names().size(), "column"), first.path(), first.names().size());
  }
  Roster roster(first);
  ColumnRoles roles{.targets = roster.take_all(spec.target)};
  if (spec.weight) roles.weight = roster.take(*spec.weight);
  roster.take_all(spec.ignore);
  // It is no feature unless data.features lists it.
  if (spec.split.column) roles.split = resolve(*spec.split.column, first);
  if (spec.split.column && roles.split && contains(roles.targets, *roles.split)) {
    roster.take(*spec.split.column);
  }
  roles.features =
      spec.features.empty() ? other_columns(roster, files, warn) : roster.take_all(spec.features);
  if (spec.features.empty() && roles.split) std::erase(roles.features, *roles.split);
  if (roles.features.empty()) {
    refuse("{} has no column left to learn from. It has: {}.", first.path(), join(first.names()));
  }
  for (const Node& reference : spec.categorical) {
    roles.categorical.push_back(resolve(reference, first));
  }
  return roles;
}

}  // namespace lockstep
