#include "studies/events/pool.hpp"

#include "studies/csv/cell.hpp"
#include "studies/events/column_roles.hpp"
#include "studies/events/row_keys.hpp"
#include "studies/events/targets.hpp"

namespace lockstep {
namespace {

using Type = ColumnRequest::Type;

constexpr size_t kMaxEvents = 1000000000;  // kernels count them in an int

// Features, then targets, then the weight.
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
    const bool has_numbers = task == Task::kRegression || roles.targets.size() > 1;
    if (task) request.type = has_numbers ? Type::kNumbers : Type::kText;
    if (!task) request.if_text = "set data.task to classification";
  }
  if (roles.weight) requests.push_back({*roles.weight, Type::kNumbers, false});
  return requests;
}

std::vector<double> read_weights(Column column, const RowOrigins& origins, const CsvOptions& csv) {
  const std::vector<double> sentinels = sentinels_of(csv);
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.is_missing(row) || std::ranges::count(sentinels, column.numbers[row]) > 0) {
      refuse("{}: the weight is missing. Fill it in, or remove the row.",
             origins.place(row, column.name));
    }
  }
  return std::move(column.numbers);
}

void check_row_counts(const RowOrigins& origins) {
  for (size_t file = 0; file < origins.files.size(); ++file) {
    if (origins.file_ends[file] == (file == 0 ? 0 : origins.file_ends[file - 1])) {
      refuse("{} has a header and no rows.", origins.files[file]);
    }
  }
  if (origins.lines.size() > kMaxEvents) {
    refuse("there are more than {} events.", with_commas(kMaxEvents));
  }
}

// A PROBEN1 file says what its targets are.
void settle_targets(const CsvFile& file, DataSpec& spec) {
  if (!spec.target.empty() || spec.task == Task::kDensity) return;
  const std::optional<ProbenHeader>& header = file.proben_header();
  if (!header) {
    refuse("name the column to predict, as data.target or with tune's --target. {} has: {}.",
           file.path(), join(file.names()));
  }
  for (const std::string& name : header->outputs) {
    spec.target.push_back(
        {.kind = Node::Kind::kScalar, .text = name, .key = "data.target", .origin = file.path()});
  }
  if (!spec.task) spec.task = header->has_classes ? Task::kClassification : Task::kRegression;
}

// Returns the number of rows to deal.
size_t settle_samples(std::span<const CsvFile> files, const RowOrigins& origins,
                      const DataSpec& spec, Pool& pool) {
  for (size_t i = 0; i < files.size(); ++i) {
    const std::optional<ProbenHeader>& header = files[i].proben_header();
    const size_t rows = origins.file_ends[i] - (i == 0 ? 0 : origins.file_ends[i - 1]);
    if (!header) continue;
    if (rows != header->training + header->validation + header->test) {
      refuse("{} has {}, but its header promises {} + {} + {}.", files[i].path(),
             counted(rows, "row"), header->training, header->validation, header->test);
    }
    if (files.size() > 1 || spec.split.is_given || header->training == 0) continue;
    pool.has_own_split = true;
    pool.validation_end = header->training + header->validation;
    return header->training;
  }
  pool.validation_end = origins.file_ends[spec.paths.size() + spec.validation_paths.size() - 1];
  return origins.file_ends[spec.paths.size() - 1];
}

}  // namespace

Pool read_pool(DataSpec spec, std::optional<Task> hint, const Warn& warn) {
  std::vector<CsvFile> files;
  for (const Paths* paths : {&spec.paths, &spec.validation_paths, &spec.test_paths}) {
    for (const auto& path : *paths) files.emplace_back(path, spec.csv, named_columns(spec));
  }
  settle_targets(files.front(), spec);
  const std::optional<Task> task = declared_task(spec);
  const ColumnRoles roles = assign_roles(spec, files, warn);
  auto [table, origins] = read_rows(files, requests_for(roles, task), spec.csv, warn);
  check_row_counts(origins);

  std::vector<Column>& columns = table.columns;
  Labels labels{{Task::kDensity}};
  if (task != Task::kDensity) {
    labels = read_labels(std::span(columns).subspan(roles.features.size(), roles.targets.size()),
                         origins, spec, hint, warn);
  }
  Pool pool{.target = labels.target,
            .target_columns = roles.targets,
            .file_columns = files.front().names().size()};
  Sample& all = pool.all;
  all.targets = std::move(labels.values);
  all.weights = roles.weight ? read_weights(std::move(columns.back()), origins, spec.csv)
                             : std::vector<double>(origins.lines.size(), 1);
  columns.resize(roles.features.size());
  all.features = std::move(table);

  std::vector<size_t>& strata = pool.dealt.strata;
  strata.resize(settle_samples(files, origins, spec, pool));
  for (size_t row = 0; row < strata.size() && pool.target.task == Task::kClassification; ++row) {
    strata[row] = static_cast<size_t>(all.targets[row]);
  }
  if (roles.split) {
    pool.dealt.keys = read_row_keys(std::span(files).first(spec.paths.size()), *roles.split,
                                    spec.split.by, spec.csv);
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
