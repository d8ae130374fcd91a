#include "studies/events/pool.hpp"

#include <cmath>

#include "studies/events/column_roles.hpp"
#include "studies/events/row_keys.hpp"
#include "studies/events/targets.hpp"
#include "studies/tables/cell.hpp"

namespace lockstep {
namespace {

using Type = ColumnRequest::Type;

constexpr size_t kMaxEvents = 1000000000;  // kernels count them in an int

// Training files, then validation files, then test files.
struct OpenFiles {
  DataFiles listed;
  std::vector<RowSource> sources;

  explicit OpenFiles(const DataSpec& spec) {
    for (const DataFiles* files : {&spec.files, &spec.validation_files, &spec.test_files}) {
      listed.insert(listed.end(), files->begin(), files->end());
    }
    for (const DataFile& file : listed) {
      RowSource& source = sources.emplace_back(
          RowSource{open_table(file.address, spec.reading, named_columns(spec))});
      for (const std::optional<Node>& cut : {file.cut, spec.cut}) {
        if (cut) source.cuts.push_back(checked_expression(*cut, *source.file));
      }
    }
  }

  const TableFile& first() const { return *sources.front().file; }
};

// Features, and then targets.
std::vector<ColumnRequest> requests_for(const ColumnRoles& roles, std::optional<Task> task) {
  std::vector<ColumnRequest> requests;
  for (const std::string& name : roles.features) {
    if (task == Task::kDensity) {
      requests.push_back({.name = name,
                          .type = Type::kNumbers,
                          .if_text = "leave the column out: this model takes only numbers"});
      continue;
    }
    requests.push_back({.name = name,
                        .type = contains(roles.categorical, name) ? Type::kText : Type::kEither,
                        .if_text = "list the column under data.categorical"});
  }
  for (const std::string& name : roles.targets) {
    // A sentinel such as 0 may well be a class too, so read_labels decides.
    ColumnRequest& request = requests.emplace_back(ColumnRequest{name, Type::kEither, false});
    request.takes_truths = task.has_value();  // or else they name the classes
    const bool has_numbers = task == Task::kRegression || roles.targets.size() > 1;
    if (task) request.type = has_numbers ? Type::kNumbers : Type::kText;
    if (!task) request.if_text = "set data.task to classification";
  }
  return requests;
}

// The study's weight, and each sample's own or else the one that its format has.
std::vector<ColumnRequest> weight_requests(const ColumnRoles& roles, const OpenFiles& files) {
  std::vector<ColumnRequest> requests;
  if (roles.weight) requests.push_back({*roles.weight, Type::kNumbers, false});
  ColumnRequest own{"weight", Type::kNumbers, false};
  for (size_t i = 0; i < files.listed.size(); ++i) {
    const TableFile& file = *files.sources[i].file;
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
                                 std::span<const ColumnRequest> requests, const DataFiles& files,
                                 const RowOrigins& origins, const ReadOptions& options) {
  const std::vector<double> sentinels = sentinels_of(options);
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
                 origins.place(row, name));
        }
        weights[row] *= factor;
      }
    }
  }
  return weights;
}

// One of many samples may well be empty, but not all the files of one use.
void check_row_counts(const OpenFiles& files, const DataSpec& spec, const RowOrigins& origins,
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
    const std::string finding =
        cuts.empty() ? fmt::format("{} has a header and no rows.", table->path())
                     : fmt::format("no row of {} passes the cut {}.", table->path(), join(cuts));
    const bool is_text = table->row_noun() == "line";
    if (is_text && cuts.empty()) throw InputError(finding);
    if (rows[use_of(file)] == 0) refuse("{} No other file makes up for it.", finding);
    warn(finding);
  }
  if (origins.size() > kMaxEvents) {
    refuse("there are more than {} events.", with_commas(kMaxEvents));
  }
}

// Some formats say what their targets are.
void settle_targets(const TableFile& file, DataSpec& spec) {
  if (spec.has_class_files()) spec.task = Task::kClassification;
  if (!spec.target.empty() || spec.task == Task::kDensity || spec.has_class_files()) return;
  if (file.hints().targets.empty()) {
    refuse("name the column to predict, as data.target or with tune's --target. {} has: {}.",
           file.path(), join(file.names()));
  }
  for (const std::string& name : file.hints().targets) {
    spec.target.push_back(
        {.kind = Node::Kind::kScalar, .text = name, .key = "data.target", .origin = file.path()});
  }
  if (!spec.task) spec.task = file.hints().task;
}

Column class_of_each_row(const DataFiles& files, const RowOrigins& origins) {
  Column column{.name = "class", .is_text = true};
  column.codes.reserve(origins.size());
  for (size_t file = 0; file < files.size(); ++file) {
    column.levels.push_back(as_category(files[file].class_name.value_or("")));
    column.codes.resize(origins.first_row(file + 1), static_cast<int>(file));
  }
  return column;
}

// Returns the number of rows to deal.
size_t settle_samples(const OpenFiles& files, const RowOrigins& origins, const DataSpec& spec,
                      Pool& pool) {
  const std::optional<FileHints::Split>& own = files.first().hints().split;
  if (own && files.sources.size() == 1 && !spec.split.is_given && own->training > 0) {
    if (!files.sources.front().cuts.empty()) {
      refuse("{} has a split of its own, which a cut would shift. Give data.split.",
             files.first().path());
    }
    pool.has_own_split = true;
    pool.validation_end = own->training + own->validation;
    return own->training;
  }
  pool.validation_end = origins.first_row(spec.files.size() + spec.validation_files.size());
  return origins.first_row(spec.files.size());
}

}  // namespace

Pool read_pool(DataSpec spec, std::optional<Task> hint, const Warn& warn) {
  const OpenFiles files(spec);
  settle_targets(files.first(), spec);
  const std::optional<Task> task = declared_task(spec);
  const ColumnRoles roles = assign_roles(spec, files.sources, warn);
  std::vector<ColumnRequest> requests = requests_for(roles, task);
  for (const std::string& name : roles.spectators) {
    requests.push_back(
        {.name = name, .type = Type::kNumbers, .if_text = "take it off data.spectators"});
  }
  const std::vector<ColumnRequest> factors = weight_requests(roles, files);
  requests.insert(requests.end(), factors.begin(), factors.end());
  auto [table, origins] = read_rows(files.sources, requests, spec.reading, warn);
  check_row_counts(files, spec, origins, warn);

  std::vector<Column>& columns = table.columns;
  Pool pool{.target = {Task::kDensity},
            .target_columns = roles.targets,
            .file_columns = files.first().names().size()};
  Sample& all = pool.all;
  all.weights = read_weights(std::span(columns).last(factors.size()), factors, files.listed,
                             origins, spec.reading);
  columns.resize(columns.size() - factors.size());
  std::ranges::move(std::span(columns).last(roles.spectators.size()),
                    std::back_inserter(all.spectators.columns));
  columns.resize(columns.size() - roles.spectators.size());
  if (spec.has_class_files()) columns.push_back(class_of_each_row(files.listed, origins));
  if (task != Task::kDensity) {
    Labels labels =
        read_labels(std::span(columns).subspan(roles.features.size()), origins, spec, hint, warn);
    pool.target = std::move(labels.target);
    all.targets = std::move(labels.values);
  }
  columns.resize(roles.features.size());
  all.features = std::move(table);

  std::vector<uint16_t>& strata = pool.dealt.strata;
  strata.resize(settle_samples(files, origins, spec, pool));
  for (size_t row = 0; row < strata.size() && pool.target.task == Task::kClassification; ++row) {
    strata[row] = static_cast<uint16_t>(all.targets[row]);
  }
  if (roles.split) {
    pool.dealt.keys = read_row_keys(std::span(files.sources).first(spec.files.size()), *roles.split,
                                    spec.split.by, spec.reading);
  }
  return pool;
}

Pool pool_of(Table features) {
  const size_t rows = features.rows();
  if (rows == 0) refuse("data.toy: no event was drawn. Raise the yields, or give a number.");
  Pool pool{
      .target = {Task::kDensity}, .validation_end = rows, .file_columns = features.columns.size()};
  pool.all = {std::move(features), {}, std::vector<double>(rows, 1)};
  pool.dealt.strata.resize(rows);
  return pool;
}

}  // namespace lockstep
