#include "studies/dataset/column_roles.hpp"

#include <ranges>
#include <set>

#include "io/expression/expression.hpp"

namespace lockstep::studies {
namespace {

// A reference is a name, or else a position (from 0, or from -1 at the end), or else an expression.
std::string resolve(const Node& reference, const io::TableFile& file) {
  const Names& names = file.names();
  if (file.has(reference.scalar())) return reference.text;
  const std::optional<int64_t> position = parse_integer(reference.text);
  if (!position) return checked_expression(reference, file);
  const int64_t width = std::ssize(names);
  if (*position < -width || *position >= width) {
    reference.fail("{} has {}, numbered from 0, so there is none at {}.", file.path(),
                   counted(names.size(), "column"), *position);
  }
  return names[(*position + width) % width];
}

// A RoleChecker makes sure that no column gets two roles.
class RoleChecker {
 public:
  explicit RoleChecker(const io::TableFile& file) : file_(file) {}

  std::string take(const Node& reference) { return claim(reference, resolve(reference, file_)); }

  std::string claim(const Node& reference, std::string name) {
    const auto [entry, is_new] = keys_.emplace(name, reference.key);
    if (!is_new) reference.fail("column {} is already given as {}.", quote(name), entry->second);
    return name;
  }

  Names take_all(const std::vector<Node>& references) {
    Names names;
    for (const Node& reference : references) names.push_back(take(reference));
    return names;
  }

 private:
  const io::TableFile& file_;
  std::map<std::string, std::string> keys_;
};

// Returns the columns that are ignored or have another role, and so are no features by default.
std::set<std::string> reserved_columns(const DataSpec& spec, const ColumnRoles& roles,
                                       const Names& ignored,
                                       std::span<const io::RowSource> sources) {
  std::set<std::string> names(ignored.begin(), ignored.end());
  const auto add_parts = [&](const std::string& text, const io::TableFile& file) {
    for (const size_t position : io::Expression::parse(text, file).positions()) {
      names.insert(file.names()[position]);
    }
  };
  const io::TableFile& first = *sources.front().file;
  for (const std::string& target : roles.targets) add_parts(target, first);
  if (roles.weight) add_parts(*roles.weight, first);
  names.insert(roles.spectators.begin(), roles.spectators.end());
  for (const Node& parameter : spec.parameters) names.insert(parameter.text);
  size_t source = 0;
  for (const DataFiles* files : {&spec.files, &spec.validation_files, &spec.test_files}) {
    for (const DataFile& one : *files) {
      const io::TableFile& file = *sources[source++].file;
      if (one.weight) add_parts(checked_expression(*one.weight, file), file);
    }
  }
  return names;
}

Names other_columns(const std::set<std::string>& taken, std::span<const io::RowSource> sources,
                    const Warn& warn) {
  const io::TableFile& first = *sources.front().file;
  Names features;
  for (size_t i = 0; i < first.names().size(); ++i) {
    const std::string& name = first.names()[i];
    if (taken.contains(name) || first.columns()[i].is_index) continue;
    const bool is_unnamed = !first.hints().is_literal && name == io::positional_name(i);
    // Such a column is most often a row number, which gives away the label of a sorted file.
    if (!first.is_positional() && (is_unnamed || name.starts_with("Unnamed: "))) {
      warn(
          fmt::format("{}: column {} has no name, and is left out. To use it, list {} under "
                      "data.features.",
                      first.path(), i, quote(name)));
    } else {
      features.push_back(name);
    }
  }
  for (const io::RowSource& source : sources.subspan(1)) {
    Names extra = source.file->names();
    std::erase_if(extra,
                  [&](const std::string& name) { return first.has(name) || taken.contains(name); });
    if (extra.empty()) continue;
    warn(fmt::format("{} has columns that {} lacks, and they are left out: {}.",
                     source.file->path(), first.path(), join(extra)));
  }
  return io::scalar_columns(first, features, warn);
}

Node key_as_reference(Node entry) {
  entry.text = entry.name;
  return entry;
}

io::Schema given_types(const DataSpec& spec, std::span<const io::RowSource> sources) {
  const io::TableFile& first = *sources.front().file;
  io::Schema types;
  for (const Node& reference : spec.categorical) {
    types[resolve(reference, first)] = {io::ColumnType::kCategory};
  }
  for (const Node& type : spec.types) {
    // A sample's own cut may read a column that the first file lacks.
    const bool is_column = std::ranges::any_of(
        sources, [&](const io::RowSource& source) { return source.file->has(type.name); });
    types[is_column ? type.name : resolve(key_as_reference(type), first)] = read_column_type(type);
  }
  return types;
}

}  // namespace

void join_split_names(DataSpec& spec, const io::TableFile& file) {
  const auto parts_of = [](const std::string& name) {
    Names parts;
    for (const auto part : std::views::split(name, ',')) {
      parts.emplace_back(trim(std::string(part.begin(), part.end())));
    }
    return parts;
  };
  for (const std::string& name : file.names()) {
    if (name.find(',') == std::string::npos) continue;
    const Names parts = parts_of(name);
    if (std::ranges::all_of(parts, [&](const std::string& part) { return file.has(part); })) {
      continue;
    }
    for (std::vector<Node>* list :
         {&spec.target, &spec.features, &spec.ignore, &spec.categorical, &spec.spectators}) {
      const auto found = std::ranges::search(*list, parts, {}, &Node::text);
      if (found.empty()) continue;
      found.front().text = name;
      list->erase(found.begin() + 1, found.end());
    }
  }
}

Names named_columns(const DataSpec& spec) {
  Names names;
  for (const std::vector<Node>* references : {&spec.target, &spec.features}) {
    for (const Node& reference : *references) {
      if (!parse_integer(reference.text)) names.push_back(reference.text);
    }
  }
  return names;
}

std::string checked_expression(const Node& key, const io::TableFile& file) {
  const std::string& text = key.scalar();
  try {
    io::Expression::parse(text, file);
  } catch (const InputError& error) {
    key.fail("{}", error.what());
  }
  return text;
}

ColumnRoles assign_roles(const DataSpec& spec, std::span<const io::RowSource> sources,
                         const Warn& warn) {
  const io::TableFile& first = *sources.front().file;
  for (const io::RowSource& source : sources) {
    const io::TableFile& file = *source.file;
    if (!file.is_positional() || !first.is_positional() || file.names() == first.names()) continue;
    refuse("{} has {} and {} has {}. Files without a header must have the same columns.",
           file.path(), counted(file.names().size(), "column"), first.path(), first.names().size());
  }
  RoleChecker checker(first);
  ColumnRoles roles{.targets = checker.take_all(spec.target)};
  if (spec.weight) roles.weight = checker.take(*spec.weight);
  Names ignored = checker.take_all(spec.ignore);
  for (size_t i = 0; i < ignored.size(); ++i) {
    if (!first.has(ignored[i])) spec.ignore[i].fail("{}", first.explain_absence(ignored[i]));
  }
  roles.types = given_types(spec, sources);
  for (const Node& type : spec.types) {
    const Node column = key_as_reference(type);
    if (read_column_type(type).is_left_out() && !contains(ignored, column.text)) {
      ignored.push_back(checker.take(column));
    }
  }
  if (spec.split.column) roles.split = resolve(*spec.split.column, first);
  if (spec.split.column && roles.split && contains(roles.targets, *roles.split)) {
    checker.take(*spec.split.column);
  }
  // The column to split by is no feature unless data.features lists it, or it turns out to be a
  // date.
  if (roles.split && spec.split.by != SplitBy::kTime) ignored.push_back(*roles.split);
  roles.spectators = RoleChecker(first).take_all(spec.spectators);
  for (const Node& parameter : spec.parameters) checker.claim(parameter, parameter.text);
  if (spec.independent_of) {
    roles.independent_of = checker.take(*spec.independent_of);
    std::erase(roles.spectators, roles.independent_of);
    roles.spectators.insert(roles.spectators.begin(), roles.independent_of);
  }
  roles.features =
      spec.features.empty()
          ? other_columns(reserved_columns(spec, roles, ignored, sources), sources, warn)
          : checker.take_all(spec.features);
  if (roles.features.empty()) {
    refuse("{} has no column left to learn from. It has: {}.", first.path(), join(first.names()));
  }
  return roles;
}

}  // namespace lockstep::studies
