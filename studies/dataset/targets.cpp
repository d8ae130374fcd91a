#include "studies/dataset/targets.hpp"

#include <cmath>
#include <map>

#include "io/columns/cell.hpp"
#include "studies/dataset/task_guess.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMaxClasses = 1000;

int find_signal(const Node& signal, const Names& classes) {
  std::string name = io::as_category(signal.scalar());
  const auto plain = [](const std::string& text) {
    return plain_spelling(io::first_edition_category(text));
  };
  const auto is_alike = [&](const std::string& one) { return plain(one) == plain(name); };
  if (!contains(classes, name) && std::ranges::count_if(classes, is_alike) == 1) {
    name = *std::ranges::find_if(classes, is_alike);
  }
  if (!contains(classes, name)) {
    signal.fail("there is no class {}. {}", quote(name), suggest(name, classes));
  }
  return static_cast<int>(std::ranges::find(classes, name) - classes.begin());
}

Labels read_classes(const Column& column, const io::RowOrigins& origins, const DataSpec& spec,
                    const Warn& warn) {
  struct Class {
    size_t rows = 0;
    size_t last_row = 0;
    size_t index = 0;
  };
  std::map<std::string, Class> classes;
  std::map<double, Class*> by_value;  // This saves formatting every row's class.
  const auto class_of = [&](size_t row) -> Class& {
    Class*& found = by_value[column.is_text ? column.codes[row] : column.numbers[row]];
    if (found == nullptr) found = &classes[column.text(row)];
    return *found;
  };
  for (size_t row = 0; row < column.size(); ++row) {
    Class& found = class_of(row);
    ++found.rows;
    found.last_row = row;
    if (classes.size() > kMaxClasses) {
      refuse("column {} has more than {} classes. For a quantity, set data.task to regression.",
             quote(column.name), with_commas(kMaxClasses));
    }
  }
  if (classes.size() == 1) {
    refuse("column {} holds only {}{}, so there are no classes to tell apart.", quote(column.name),
           quote(classes.begin()->first), spec.weight ? " where the weight is not 0" : "");
  }
  const bool has_pair =
      std::ranges::count_if(classes, [](const auto& one) { return one.second.rows > 1; }) >= 2;
  Labels labels{{.columns = {column.name}}};
  Names lone;
  for (auto& [name, found] : classes) {
    if (found.rows == 1) {
      const std::string location = origins.location(found.last_row, column.name);
      if (!has_pair) {
        refuse(
            "{}: this is the only row of class {}, and two classes need a row to learn from and "
            "one to score. Correct the row, or add more.",
            location, quote(name));
      }
      lone.push_back(fmt::format("{} ({})", quote(name), location));
    }
    if (contains(spec.reading.missing, name)) {
      warn(fmt::format("{} is listed under data.missing, but in column {} it is a class.", name,
                       quote(column.name)));
    }
    found.index = labels.target.classes.size();
    labels.target.classes.push_back(name);
  }
  if (!lone.empty()) {
    warn(fmt::format("{} only one row, too few to learn and score. Check the spelling of {}.",
                     counted(lone.size(), "class has", "classes have"), join(lone, 3)));
  }
  if (spec.signal) {
    labels.target.signal = find_signal(*spec.signal, labels.target.classes);
    labels.target.has_backgrounds = !labels.target.is_binary();
  }
  labels.values.reserve(column.size());
  for (size_t row = 0; row < column.size(); ++row) {
    labels.values.push_back(static_cast<double>(class_of(row).index));
  }
  return labels;
}

// Each row has a 1 in the column that names its class, and 0 or -1 in the others.
Column merge_one_hot(std::span<const Column> columns, const io::RowOrigins& origins) {
  Column merged{.name = "class", .is_text = true, .levels = names_of(columns)};
  for (size_t row = 0; row < origins.size(); ++row) {
    const auto is_set = [&](const Column& column) {
      return column.numbers[row] != 0 && column.numbers[row] != -1;
    };
    const auto marked = std::ranges::find_if(columns, is_set);
    if (std::ranges::count_if(columns, is_set) != 1 || marked->numbers[row] != 1) {
      refuse(
          "{}: classification takes one target column, or several of which each row has one at 1 "
          "and the others at 0 or -1. Correct the row, or set data.task to regression.",
          origins.location(row, marked == columns.end() ? columns[0].name : marked->name));
    }
    merged.codes.push_back(static_cast<int>(marked - columns.begin()));
  }
  return merged;
}

Labels read_quantities(std::span<Column> columns, size_t rows) {
  Labels labels{{.task = engine::Task::kRegression, .columns = names_of(columns)}};
  labels.values.reserve(rows * columns.size());
  std::vector<PageReleaser> releasers;
  releasers.reserve(columns.size());
  for (Column& column : columns) releasers.push_back(column.page_releaser());
  for (size_t row = 0; row < rows; ++row) {
    for (const Column& column : columns) labels.values.push_back(column.numbers[row]);
    for (PageReleaser& releaser : releasers) releaser.release_before(row);
  }
  return labels;
}

// Warns of texts with one plain spelling, and gives them their commonest form if `merges` is set.
void compare_spellings(Column& column, bool merges, const Warn& warn) {
  std::vector<size_t> rows(column.levels.size());
  for (const int code : column.codes) ++rows[code];
  std::map<std::string, size_t> commonest;
  for (size_t level = 0; level < rows.size(); ++level) {
    size_t& best = commonest.try_emplace(plain_spelling(column.levels[level]), level).first->second;
    if (rows[level] > rows[best]) best = level;
  }
  Names changes;
  for (size_t level = 0; level < rows.size(); ++level) {
    const size_t best = commonest.at(plain_spelling(column.levels[level]));
    if (column.levels[best] == column.levels[level] || rows[level] == 0) continue;
    changes.push_back(fmt::format("{} as {} in {}", quote(column.levels[level]),
                                  quote(column.levels[best]), counted(rows[level], "row")));
    if (merges) column.levels[level] = column.levels[best];
  }
  if (changes.empty()) return;
  if (merges) {
    warn(fmt::format(
        "column {}: read {}. If they are different classes, set data.exact_classes to true.",
        quote(column.name), join(changes, 5)));
  } else {
    warn(
        fmt::format("column {} has classes that differ only in case or spacing. To read {}, set "
                    "data.exact_classes to false.",
                    quote(column.name), join(changes, 5)));
  }
}

bool is_text_in_files(const std::string& name, std::span<const io::RowSource> sources) {
  const io::TableFile& file = *sources.front().file;
  return file.has(name) &&
         file.columns()[file.position_of(name)].kind == io::FileColumn::Kind::kText;
}

}  // namespace

std::string plain_spelling(std::string_view name) {
  constexpr std::string_view kFixedSpace = "\u00A0";
  std::string plain = lower(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '\t'; });
  for (size_t at = 0; (at = plain.find(kFixedSpace, at)) != std::string::npos;) {
    plain.erase(at, kFixedSpace.size());
  }
  // Latin-1's capitals also lie 32 below their small letters, except for the multiplication sign.
  for (size_t at = 1; at < plain.size(); ++at) {
    const auto byte = static_cast<unsigned char>(plain[at]);
    if (plain[at - 1] == '\xC3' && byte >= 0x80 && byte <= 0x9E && byte != 0x97) {
      plain[at] = static_cast<char>(byte + 32);
    }
  }
  return plain;
}

std::optional<engine::Task> declared_task(const DataSpec& spec) {
  const bool has_classes =
      spec.signal || spec.balance_classes || spec.task == engine::Task::kClassification;
  if (has_classes && spec.task == engine::Task::kRegression) {
    refuse("{}: a regression has no classes, so leave out data.signal and data.balance_classes.",
           spec.target[0].origin);
  }
  if (has_classes) return engine::Task::kClassification;
  return spec.target.size() > 1 ? engine::Task::kRegression : spec.task;
}

std::optional<int> usual_signal(const engine::Target& target) {
  Names usual{"signal", "sig"};
  if (target.is_binary()) usual.insert(usual.end(), {"s", "1", "true", "yes"});
  for (const std::string& name : usual) {
    for (int k = 0; k < std::ssize(target.classes); ++k) {
      if (plain_spelling(target.classes[k]) == name) return k;
    }
  }
  return std::nullopt;
}

void require_signal(const Node& key, const DataSpec& spec, engine::Target& target) {
  if (target.task != engine::Task::kClassification) {
    key.fail("this needs a signal and a background, and the target is a quantity.");
  }
  if (spec.signal || (spec.edition == engine::Edition::kFirst && target.is_binary())) return;
  const std::optional<int> usual = usual_signal(target);
  if (!usual) {
    Names names;
    names.reserve(target.classes.size());
    for (const std::string& name : target.classes) names.push_back(quote(name));
    const std::string last = names.back();
    names.pop_back();
    refuse("which of {} and {} is the signal? Name it, as data.signal or with tune's --signal.",
           join(names), last);
  }
  target.signal = *usual;
  target.has_backgrounds = !target.is_binary();
}

int default_signal(const engine::Target& target, const engine::Sample& sample,
                   engine::Edition edition) {
  constexpr double kRoundingOfWeights = 1e-9;
  if (edition == engine::Edition::kFirst) {
    return plain_spelling(target.classes[0]) == "signal" ? 0 : 1;
  }
  const std::vector<double> sums = sample.class_weights(2);
  return usual_signal(target).value_or(sums[0] < (1 - kRoundingOfWeights) * sums[1] ? 0 : 1);
}

LabelledRows find_labelled_rows(std::span<const Column> columns, std::span<const Column> features,
                                const std::vector<bool>& is_used, const DataSpec& spec,
                                std::optional<engine::Task> hint, const Warn& warn) {
  const Column& first = columns.front();
  std::optional<engine::Task> task =
      first.is_text ? engine::Task::kClassification : declared_task(spec);
  if (!task) task = hint ? hint : guess_task(first, features, is_used, spec.edition, warn);
  LabelledRows rows{*task, std::vector<bool>(is_used.size(), true)};
  // A sentinel such as 0 may well be a class too.
  const std::vector<double> sentinels =
      task == engine::Task::kRegression ? io::sentinels_of(spec.reading) : std::vector<double>();
  for (const Column& column : columns) {
    for (size_t row = 0; row < column.size(); ++row) {
      const bool is_sentinel =
          !sentinels.empty() && std::ranges::count(sentinels, column.numbers[row]) > 0;
      if (is_sentinel || column.is_missing(row)) rows.has_target[row] = false;
    }
  }
  return rows;
}

io::ColumnSchema spell_labels(Column& column, std::span<const io::RowSource> sources,
                              const ColumnRoles& roles, const DataSpec& spec) {
  using enum io::ColumnType;
  if (!column.is_text) {
    const auto has_fraction = [](double value) { return value > std::floor(value); };
    if (spec.reading.types.at(column.name).is_plain_number() &&
        std::ranges::none_of(column.numbers, has_fraction)) {
      return {kNumber};
    }
    const io::ColumnRequest request{column.name, io::ColumnRequest::Type::kText, false};
    column = std::move(io::read_rows(sources, {request}, spec.reading, [](const std::string&) {
                       }).table.columns[0]);
  }
  Names& levels = column.levels;
  const std::optional<io::ColumnSchema> given = io::schema_of(roles.types, column.name);
  if (given ? given->type == kCategory : is_text_in_files(column.name, sources)) return {kCategory};
  if (std::ranges::all_of(
          levels, [](const std::string& level) { return io::parse_boolean(level).has_value(); })) {
    std::map<std::optional<bool>, std::string> first;
    for (std::string& level : levels) {
      level = first.try_emplace(io::parse_boolean(level), level).first->second;
    }
    return {kBoolean};
  }
  Names plain;
  plain.reserve(levels.size());
  for (const std::string& level : levels) plain.push_back(io::with_plain_integers(level));
  const auto is_shortest = [](const std::string& level) {
    const std::optional<double> number = parse_number(level);
    return number && level == (std::abs(*number) < 0x1p53 ? shortest(*number) : level);
  };
  if (!std::ranges::all_of(plain, is_shortest)) return {kCategory};
  levels = std::move(plain);
  return {std::ranges::any_of(levels, io::is_long_integer) ? kCategory : kNumber};
}

Column::TextKind kind_of_labels(engine::Edition edition, const Names& targets,
                                const io::Schema& types) {
  using enum Column::TextKind;
  const std::optional<io::ColumnSchema> schema =
      targets.size() == 1 && edition != engine::Edition::kFirst ? io::schema_of(types, targets[0])
                                                                : std::nullopt;
  if (!schema) return kUnknown;
  if (schema->type == io::ColumnType::kBoolean) return kBooleans;
  return schema->type == io::ColumnType::kNumber ? kNumbers : kWords;
}

Labels read_labels(std::span<Column> columns, engine::Task task, const io::RowOrigins& origins,
                   const DataSpec& spec, const Warn& warn) {
  if (task == engine::Task::kRegression) return read_quantities(columns, origins.size());
  Column& first = columns.front();
  if (first.is_text && spec.exact_classes != true && !spec.has_class_files()) {
    compare_spellings(first, spec.exact_classes || spec.edition == engine::Edition::kFirst, warn);
  }
  if (columns.size() == 1) return read_classes(first, origins, spec, warn);
  return read_classes(merge_one_hot(columns, origins), origins, spec, warn);
}

}  // namespace lockstep::studies
