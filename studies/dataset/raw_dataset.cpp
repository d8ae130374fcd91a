#include "studies/dataset/raw_dataset.hpp"

#include <array>
#include <cmath>
#include <ranges>

#include "io/columns/cell.hpp"
#include "studies/dataset/checks/duplicates.hpp"
#include "studies/dataset/checks/identifiers.hpp"
#include "studies/dataset/feature_choice.hpp"
#include "studies/dataset/normalisation.hpp"
#include "studies/dataset/observable_cuts.hpp"
#include "studies/dataset/row_keys.hpp"
#include "studies/dataset/signal_parameters.hpp"
#include "studies/dataset/targets.hpp"

namespace lockstep::studies {
namespace {

using Type = io::ColumnRequest::Type;

constexpr size_t kMaxEvents = 1000000000;  // The kernels count events in an int.

// The training files come first, then the validation files, then the test files.
struct OpenFiles {
  DataFiles listed;
  std::vector<io::RowSource> sources;

  explicit OpenFiles(const DataSpec& spec) {
    for (const DataFiles* files : {&spec.files, &spec.validation_files, &spec.test_files}) {
      listed.insert(listed.end(), files->begin(), files->end());
    }
    for (const DataFile& file : listed) {
      io::RowSource& source = sources.emplace_back(
          io::RowSource{io::open_table(file.address, spec.reading, named_columns(spec))});
      for (const std::optional<Node>& cut : {file.cut, spec.cut}) {
        if (cut) source.cuts.push_back(checked_expression(*cut, *source.file));
      }
    }
  }

  const io::TableFile& first() const { return *sources.front().file; }
};

// The features come first, then the targets, then the spectators.
std::vector<io::ColumnRequest> requests_for(const ColumnRoles& roles, const DataSpec& spec) {
  const std::optional<engine::Task> task = declared_task(spec);
  std::vector<io::ColumnRequest> requests;
  for (const std::string& name : roles.features) {
    if (task == engine::Task::kDensity) {
      requests.push_back({.name = name,
                          .type = Type::kNumbers,
                          .text_hint = "leave the column out: this model takes only numbers"});
      continue;
    }
    const bool may_drop = spec.features.empty() && spec.edition != engine::Edition::kFirst;
    // The column to split by is read again for that, and any text in it is refused there.
    const bool has_no_limit = (may_drop && has_identifier_name(name)) || name == roles.split;
    requests.push_back({.name = name,
                        .text_hint = "list the column under data.categorical",
                        .allows_infinite = true,
                        .omits_free_text = may_drop,
                        .max_levels = has_no_limit ? INT32_MAX : io::kMaxLevels});
  }
  for (const std::string& name : roles.targets) {
    // A sentinel such as 0 may well be a class too, so find_labelled_rows decides.
    io::ColumnRequest& request =
        requests.emplace_back(io::ColumnRequest{name, Type::kInferred, false});
    request.is_label = true;
    const bool has_numbers = task == engine::Task::kRegression || roles.targets.size() > 1;
    const std::optional<io::ColumnSchema> given = io::schema_of(roles.types, name);
    if (task) {
      request.type =
          has_numbers || (given && given->is_plain_number()) ? Type::kNumbers : Type::kText;
    }
    if (!task) request.text_hint = "set data.task to classification";
  }
  for (const std::string& name : roles.spectators) {
    const char* hint = name == roles.independent_of ? "give data.independent_of a column of numbers"
                                                    : "take it off data.spectators";
    requests.push_back({.name = name, .type = Type::kNumbers, .text_hint = hint});
  }
  return requests;
}

// The factors are the study's weight, and each sample's own or else the one that its format has.
std::vector<io::ColumnRequest> weight_requests(const ColumnRoles& roles, const OpenFiles& files) {
  std::vector<io::ColumnRequest> requests;
  if (roles.weight) requests.push_back({*roles.weight, Type::kNumbers, false});
  io::ColumnRequest own{"weight", Type::kNumbers, false};
  for (size_t i = 0; i < files.listed.size(); ++i) {
    const io::TableFile& file = *files.sources[i].file;
    if (const std::optional<Node>& weight = files.listed[i].weight) {
      own.by_source.push_back(checked_expression(*weight, file));
      if (own.by_source.back() == roles.weight) {
        weight->fail("data.weight gives this already, and the two would multiply. Keep one.");
      }
    } else {
      own.by_source.push_back(roles.weight ? "" : file.hints().weight.value_or(""));
    }
  }
  if (!std::ranges::all_of(own.by_source, &std::string::empty)) requests.push_back(own);
  return requests;
}

std::vector<double> read_weights(std::span<const Column> factors,
                                 std::span<const io::ColumnRequest> requests,
                                 const DataFiles& files, const io::RowOrigins& origins,
                                 const io::ReadOptions& options) {
  const std::vector<double> sentinels = io::sentinels_of(options);
  std::vector<double> weights;
  weights.reserve(origins.size());
  for (size_t file = 0; file < files.size(); ++file) {
    weights.resize(origins.first_row(file + 1), files[file].scale);
    for (size_t i = 0; i < factors.size(); ++i) {
      const std::string& name =
          requests[i].by_source.empty() ? requests[i].name : requests[i].by_source[file];
      for (size_t row = origins.first_row(file); row < weights.size() && !name.empty(); ++row) {
        const double factor = factors[i].numbers[row];
        if (std::isnan(factor) || std::ranges::count(sentinels, factor) > 0) {
          refuse("{}: the weight is missing. Fill it in, or remove the row.",
                 origins.location(row, name));
        }
        weights[row] *= factor;
      }
    }
  }
  return weights;
}

// One of many samples may well be empty, but not all the files of one use.
void check_row_counts(const OpenFiles& files, const DataSpec& spec, const io::RowOrigins& origins,
                      const Warn& warn) {
  const auto use_of = [&](size_t file) {
    const size_t validation_end = spec.files.size() + spec.validation_files.size();
    return std::tuple(file < spec.files.size(), file < validation_end,
                      files.listed[file].class_name);
  };
  std::map<decltype(use_of(0)), size_t> rows;
  for (size_t file = 0; file < files.sources.size(); ++file) {
    rows[use_of(file)] += origins.rows_of(file);
  }
  for (size_t file = 0; file < files.sources.size(); ++file) {
    if (origins.rows_of(file) > 0) continue;
    const auto& [table, cuts] = files.sources[file];
    const std::string warning =
        cuts.empty() ? fmt::format("{} has a header and no rows.", table->path())
                     : fmt::format("no row of {} passes the cut {}.", table->path(), join(cuts));
    const bool is_text = table->row_noun() == "line";
    if (is_text && cuts.empty()) throw InputError(warning);
    if (rows[use_of(file)] == 0) refuse("{} No other file makes up for it.", warning);
    warn(warning);
  }
  if (origins.size() > kMaxEvents) {
    refuse("there are more than {} events.", with_commas(kMaxEvents));
  }
}

// Some formats say what their targets are.
void default_targets(const io::TableFile& file, DataSpec& spec) {
  if (spec.has_class_files()) spec.task = engine::Task::kClassification;
  if (!spec.target.empty() || spec.task == engine::Task::kDensity || spec.has_class_files()) return;
  if (file.hints().targets.empty()) {
    refuse("name the column to predict, as data.target or with tune's --target. {} has: {}.",
           file.path(), join(file.names()));
  }
  for (const std::string& name : file.hints().targets) {
    spec.target.push_back(
        {.kind = Node::Kind::kScalar, .text = name, .key = "data.target", .origin = file.path()});
  }
  if (const std::optional<bool> classifies = file.hints().is_classification;
      classifies && !spec.task) {
    spec.task = *classifies ? engine::Task::kClassification : engine::Task::kRegression;
  }
}

Column class_of_each_row(const DataFiles& files, const io::RowOrigins& origins,
                         const DataSpec& spec) {
  const auto spell =
      spec.edition == engine::Edition::kFirst ? io::first_edition_category : io::as_category;
  Column column{.name = "class", .is_text = true};
  column.codes.reserve(origins.size());
  for (size_t file = 0; file < files.size(); ++file) {
    column.levels.push_back(spell(files[file].class_name.value_or(""), '.'));
    column.codes.resize(origins.first_row(file + 1), static_cast<int>(file));
  }
  return column;
}

// Decides which rows will be split, and which the files give as validation or test events.
void locate_samples(const OpenFiles& files, const io::RowOrigins& origins, const DataSpec& spec,
                    RawDataset& raw) {
  const std::optional<io::FileHints::Split>& own = files.first().hints().split;
  raw.has_own_split = own && files.sources.size() == 1 && !spec.split.is_given && own->training > 0;
  if (raw.has_own_split && !files.sources.front().cuts.empty()) {
    refuse("{} has a split of its own, which a cut would shift. Give data.split.",
           files.first().path());
  }
  std::array ends{origins.first_row(spec.files.size()),
                  origins.first_row(spec.files.size() + spec.validation_files.size()),
                  origins.size()};
  if (own && raw.has_own_split) {
    ends = {own->training, own->training + own->validation, origins.size()};
  }
  const auto used_before = [&](size_t row) {
    return row - (std::ranges::lower_bound(raw.left_out, row) - raw.left_out.begin());
  };
  const std::array parts{"training", "validation", "test"};
  for (size_t part = 0, begin = 0; part < ends.size(); begin = ends[part++]) {
    if (ends[part] == begin || used_before(ends[part]) > used_before(begin)) continue;
    const auto weights = std::span(raw.all.weights).subspan(begin, ends[part] - begin);
    if (std::ranges::any_of(weights, [](double weight) { return weight != 0; })) {
      refuse("no {} event has a target in {}. For rows without one, use predict.", parts[part],
             join(raw.target_columns));
    }
    refuse("{}the weight is 0 in every {} event. Check the column.",
           spec.weight ? spec.weight->location() + ": " : "", parts[part]);
  }
  raw.split_keys.strata.resize(used_before(ends[0]));
  raw.split_keys.validation_end = used_before(ends[1]);
  raw.split_keys.rows = used_before(ends[2]);
}

// Lists the rows of weight 0 and those without a target in `raw`, and sets its task.
void choose_rows(const io::Rows& read, const ColumnRoles& roles, const DataSpec& spec,
                 std::optional<engine::Task> hint, RawDataset& raw, const Warn& warn) {
  std::vector<bool> is_used;
  is_used.reserve(raw.all.size());
  for (const double weight : raw.all.weights) {
    is_used.push_back(weight != 0 || spec.edition == engine::Edition::kFirst);
  }
  LabelledRows labelled{spec.task.value_or(engine::Task::kDensity)};
  const auto targets =
      std::span(read.table.columns).subspan(roles.features.size(), roles.targets.size());
  if (!targets.empty()) {
    const auto features = std::span(read.table.columns).first(roles.features.size());
    labelled = find_labelled_rows(targets, features, is_used, spec, hint, warn);
  }
  raw.target.task = labelled.task;
  std::vector<size_t> unlabelled;
  for (size_t row = 0; row < is_used.size(); ++row) {
    const bool lacks_target = is_used[row] && !targets.empty() && !labelled.has_target[row];
    if (lacks_target) unlabelled.push_back(row);
    if (lacks_target || !is_used[row]) raw.left_out.push_back(row);
  }
  if (unlabelled.empty()) return;
  warn(fmt::format("{} left out for want of a target. The first is {}.",
                   counted(unlabelled.size(), "row is", "rows are"),
                   read.origins.location(unlabelled.front(), join(roles.targets))));
}

// `read` has the features first. No other cell of these rows is checked.
void drop_left_out(io::Rows& read, size_t features, RawDataset& raw) {
  if (raw.left_out.empty()) return;
  std::vector<size_t> kept;
  std::ranges::set_difference(std::views::iota(size_t{0}, raw.all.size()), raw.left_out,
                              std::back_inserter(kept));
  for (const Column& column : std::span(read.table.columns).first(features)) {
    raw.left_out_features.columns.push_back(column.select(raw.left_out));
  }
  for (Column& column : read.table.columns) column = column.select(kept);
  read.origins = read.origins.select(kept);
  for (size_t i = 0; i < kept.size(); ++i) raw.all.weights[i] = raw.all.weights[kept[i]];
  raw.all.weights.resize(kept.size());
}

void read_split_keys(const OpenFiles& files, const std::string& column, SplitBy by,
                     const DataSpec& spec, size_t first_test_row, RawDataset& raw) {
  const std::span sources(files.sources);
  raw.split_keys.keys =
      read_row_keys(sources.first(spec.files.size()), column, by, spec.reading, raw.left_out);
  const auto tests = sources.last(spec.test_files.size());
  const auto has_column = [&](const io::RowSource& source) { return source.file->has(column); };
  if (tests.empty() || spec.edition == engine::Edition::kFirst ||
      !std::ranges::all_of(tests, has_column)) {
    return;
  }
  std::vector<size_t> skipped;
  for (const size_t row : raw.left_out) {
    if (row >= first_test_row) skipped.push_back(row - first_test_row);
  }
  raw.test_keys = read_row_keys(tests, column, by, spec.reading, skipped);
}

// The table has the features, the targets, the spectators and the signal's parameters.
void take_roles(io::Rows& read, const ColumnRoles& roles, const DataSpec& spec,
                const DataFiles& listed, RawDataset& raw, const Warn& warn) {
  std::vector<Column>& columns = read.table.columns;
  const size_t spectators = roles.spectators.size() + spec.parameters.size();
  std::ranges::move(std::span(columns).last(spectators),
                    std::back_inserter(raw.all.spectators.columns));
  columns.resize(columns.size() - spectators);
  if (spec.has_class_files()) columns.push_back(class_of_each_row(listed, read.origins, spec));
  if (spec.task != engine::Task::kDensity) {
    Labels labels = read_labels(std::span(columns).subspan(roles.features.size()), raw.target.task,
                                read.origins, spec, warn);
    raw.target = std::move(labels.target);
    raw.all.targets = std::move(labels.values);
  }
  if (raw.target.is_binary() && !spec.signal) {
    raw.target.signal = default_signal(raw.target, raw.all, spec.edition);
  }
  raw.target.independent_of = roles.independent_of;
  if (!spec.parameters.empty() || spec.independent_of) {
    require_signal(spec.independent_of ? *spec.independent_of : spec.parameters[0], spec,
                   raw.target);
  }
  columns.resize(roles.features.size());
  raw.all.features = std::move(read.table);
}

void check_cuts(const OpenFiles& files, const DataSpec& spec, const Warn& warn) {
  const auto check = [&](const std::optional<Node>& key, Selection kind,
                         const io::TableFile& file) {
    const auto observable = key ? observable_under(*key, kind, spec, file) : std::nullopt;
    if (!key || !observable) return;
    const std::string message = fmt::format(
        "{0} cuts on the observable {1}, but the PDFs are normalised over all of its range, so the "
        "fit would be biased. Give the window as the min and max of {1}, or several as its ranges. "
        "If the PDFs describe the "
        "events after this cut, apply it first with lockstep convert --cut.",
        quote(key->text), *observable);
    spec.edition == engine::Edition::kFirst ? warn(message) : key->fail("{}", message);
  };
  for (size_t i = 0; i < files.listed.size(); ++i) {
    const io::TableFile& file = *files.sources[i].file;
    for (const auto& cut : {spec.cut, files.listed[i].cut}) check(cut, Selection::kCut, file);
    for (size_t k = spec.ranges.size(); k < spec.features.size(); ++k) {
      check(spec.features[k], Selection::kCut, file);
    }
    for (const auto& weight : {spec.weight, files.listed[i].weight}) {
      if (weight && !parse_integer(weight->text)) check(weight, Selection::kWeight, file);
    }
  }
}

}  // namespace

RawDataset read_raw_dataset(DataSpec spec, std::optional<engine::Task> hint, const Warn& warn) {
  OpenFiles files(spec);
  default_targets(files.first(), spec);
  join_split_names(spec, files.first());
  ColumnRoles roles = assign_roles(spec, files.sources, warn);
  spec.reading.types = roles.types;
  check_cuts(files, spec, warn);
  const bool is_first_edition = spec.edition == engine::Edition::kFirst;
  const bool picks_features = spec.features.empty() && !is_first_edition;

  std::vector<io::ColumnRequest> requests = requests_for(roles, spec);
  const std::vector<io::ColumnRequest> parameters =
      parameter_requests(spec, files.listed, files.sources);
  requests.insert(requests.end(), parameters.begin(), parameters.end());
  normalise_samples(files.listed, files.sources, roles.weight, spec);
  const std::vector<io::ColumnRequest> factors = weight_requests(roles, files);
  requests.insert(requests.end(), factors.begin(), factors.end());
  io::Rows read = io::read_rows(files.sources, requests, spec.reading, warn);
  check_row_counts(files, spec, read.origins, warn);
  drop_by_type(read, roles, spec, warn);
  spec.reading.types = read.types;

  RawDataset raw{.target = {engine::Task::kDensity},
                 .target_columns = roles.targets,
                 .file_columns = files.first().names().size(),
                 .has_decimal_comma = files.first().number_format().decimal == ','};
  for (const DataFile& file : files.listed) raw.scales.push_back(file.scale);
  std::vector<Column>& columns = read.table.columns;
  raw.all.weights = read_weights(std::span(columns).last(factors.size()), factors, files.listed,
                                 read.origins, spec.reading);
  columns.resize(columns.size() - factors.size());
  choose_rows(read, roles, spec, hint, raw, warn);
  const bool has_labels = raw.target.task == engine::Task::kClassification &&
                          roles.targets.size() == 1 && !is_first_edition;
  if (has_labels) {
    read.types[roles.targets[0]] =
        spell_labels(columns[roles.features.size()], files.sources, roles, spec);
  }
  for (const auto& [name, schema] : read.types) {
    if (!schema.is_plain_number() || (has_labels && name == roles.targets[0])) {
      raw.types[name] = schema;
    }
  }
  locate_samples(files, read.origins, spec, raw);
  const size_t first_test_row =
      read.origins.first_row(files.sources.size() - spec.test_files.size());
  drop_left_out(read, roles.features.size(), raw);
  try {
    take_roles(read, roles, spec, files.listed, raw, warn);
  } catch (const InputError& error) {
    if (raw.left_out.empty()) throw;
    refuse("{} {} left out, with a weight of 0 or no target.", error.what(),
           counted(raw.left_out.size(), "row is", "rows are"));
  }
  check_parameters(parameters, raw.target, raw.all, read.origins);

  SplitKeys& split_keys = raw.split_keys;
  for (size_t row = 0; row < split_keys.strata.size() && !raw.target.classes.empty(); ++row) {
    split_keys.strata[row] = static_cast<uint16_t>(raw.all.targets[row]);
  }
  if (roles.split) {
    read_split_keys(files, *roles.split, spec.split.by, spec, first_test_row, raw);
  } else if (!is_first_edition && !spec.split.shuffles && !raw.has_own_split &&
             spec.task != engine::Task::kDensity) {
    raw.ordering_date = find_ordering_date(raw.all.features, split_keys.strata.size(), warn);
  }
  if (raw.ordering_date) {
    read_split_keys(files, *raw.ordering_date, SplitBy::kTime, spec, first_test_row, raw);
  }
  if (spec.copies == Copies::kApart && !picks_features) return raw;
  FirstRows equal = first_equal_rows(raw.all.features);
  // Dropping one identifier can reveal copies, and with them another identifier that they share.
  while (picks_features && drop_identifiers(raw, equal, read.origins, spec, roles, warn)) {
    equal = first_equal_rows(raw.all.features);
  }
  const Copies rule = spec.copies.value_or(Copies::kAuto);
  split_keys.originals = find_copies(raw.all, std::move(equal), rule);
  split_keys.drops_separated =
      rule == Copies::kTogether || share_targets(raw.all, split_keys.originals);
  if (is_first_edition && !spec.copies && !split_keys.originals.empty()) {
    warn(
        "some rows are copies of others. Under edition 1 they may fall on both sides of the split, "
        "and flatter the scores. Start a new study, with another name, to keep them together.");
    split_keys.originals = FirstRows();
  }
  return raw;
}

RawDataset raw_dataset_of(Table features) {
  const size_t rows = features.rows();
  if (rows == 0) refuse("data.toy: no event was drawn. Raise the yields, or give a number.");
  RawDataset raw{.target = {engine::Task::kDensity},
                 .split_keys = {.validation_end = rows, .rows = rows},
                 .file_columns = features.columns.size()};
  raw.all = {std::move(features), {}, std::vector<double>(rows, 1)};
  raw.split_keys.strata.resize(rows);
  return raw;
}

}  // namespace lockstep::studies
