#include "studies/event_loader.hpp"

#include "studies/cautions.hpp"
#include "studies/column_roles.hpp"
#include "studies/csv/cell.hpp"
#include "studies/split.hpp"
#include "studies/targets.hpp"
#include "studies/weights.hpp"

namespace lockstep {
namespace {

using Type = ColumnRequest::Type;

constexpr size_t kMaxCategories = 1000;
constexpr size_t kMaxEvents = 1000000000;  // kernels count them in an int

// Features, then targets, then the weight.
std::vector<ColumnRequest> requests_for(const ColumnRoles& roles, std::optional<Task> task) {
  std::vector<ColumnRequest> requests;
  for (const std::string& name : roles.features) {
    requests.push_back({.name = name,
                        .type = contains(roles.categorical, name) ? Type::kText : Type::kEither,
                        .if_text = "list the column under data.categorical"});
  }
  for (const std::string& name : roles.targets) {
    // A sentinel such as 0 may well be a class too, so read_labels decides.
    ColumnRequest& request = requests.emplace_back(ColumnRequest{name, Type::kEither, false});
    if (task) request.type = task == Task::kRegression ? Type::kNumbers : Type::kText;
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

void check_features(const Table& features) {
  bool any_present = false;
  for (const Column& column : features.columns) {
    const size_t levels = column.levels.size();
    if (levels > kMaxCategories) {
      refuse(
          "column {} has {} different texts, such as {}, and at most {} can be categories. List "
          "it under data.ignore.",
          quote(column.name), with_commas(levels), quote(column.levels[0]),
          with_commas(kMaxCategories));
    }
    any_present |= column.count_missing() < column.size();
  }
  if (!any_present) refuse("every feature is missing in every training event.");
}

// The rows of all files, before they are split.
struct Pool {
  Target target;
  Sample all;
  std::vector<size_t> file_ends;
  size_t file_columns;
};

Pool read_pool(const DataSpec& spec, std::optional<Task> hint, const Warn& warn) {
  const std::optional<Task> task = declared_task(spec);
  std::vector<CsvFile> files;
  for (const Paths* paths : {&spec.paths, &spec.validation_paths, &spec.test_paths}) {
    for (const auto& path : *paths) files.emplace_back(path, spec.csv, named_columns(spec));
  }
  const ColumnRoles roles = assign_roles(spec, files, warn);
  auto [table, origins] = read_rows(files, requests_for(roles, task), spec.csv, warn);
  check_row_counts(origins);

  std::vector<Column>& columns = table.columns;
  Labels labels =
      read_labels(std::span(columns).subspan(roles.features.size(), roles.targets.size()), origins,
                  spec, hint, warn);
  Sample all{.targets = std::move(labels.values),
             .weights = roles.weight ? read_weights(std::move(columns.back()), origins, spec.csv)
                                     : std::vector<double>(origins.lines.size(), 1)};
  columns.resize(roles.features.size());
  all.features = std::move(table);
  return {labels.target, std::move(all), origins.file_ends, files.front().names().size()};
}

Split split_events(const Pool& pool, const DataSpec& spec, uint64_t seed) {
  const Sample& all = pool.all;
  const size_t shared_end = pool.file_ends[spec.paths.size() - 1];
  const size_t validation_end =
      pool.file_ends[spec.paths.size() + spec.validation_paths.size() - 1];
  std::vector<size_t> strata(shared_end);
  if (pool.target.task == Task::kClassification) {
    for (size_t row = 0; row < shared_end; ++row) {
      strata[row] = static_cast<size_t>(all.targets[row]);
    }
  }
  Split split = split_rows(strata, spec.shares, seed);
  for (size_t row = shared_end; row < all.size(); ++row) {
    (row < validation_end ? split.validation : split.test).push_back(row);
  }
  return split;
}

void check_classes(const Events& events, const Warn& warn) {
  const Names& classes = events.target.classes;
  const auto absent_from = [&](const Sample& sample) {
    Names absent;
    const std::vector<size_t> counts = sample.class_counts(classes.size());
    for (size_t k = 0; k < classes.size(); ++k) {
      if (counts[k] == 0 && sample.size() > 0) absent.push_back(quote(classes[k]));
    }
    return absent;
  };
  if (const Names absent = absent_from(events.train); !absent.empty()) {
    refuse("the training events have no class {}, which the other files have. Check its spelling.",
           join(absent));
  }
  if (const Names absent = absent_from(events.validation); absent.size() + 1 == classes.size()) {
    refuse("the validation events are all of one class. They need some of {}.", join(absent));
  } else if (!absent.empty()) {
    warn(fmt::format("the validation events have no class {}.", join(absent)));
  }
  if (const Names absent = absent_from(events.test); !absent.empty()) {
    warn(fmt::format("the test events have no class {}.", join(absent)));
  }
}

}  // namespace

LoadedEvents load_events(const DataSpec& spec, uint64_t seed, std::optional<Task> hint,
                         const Warn& warn) {
  Pool pool = read_pool(spec, hint, warn);
  const Split split = split_events(pool, spec, seed);
  Events events = deal_events(pool.target, std::move(pool.all), split);
  check_features(events.train.features);
  if (events.target.task == Task::kClassification) check_classes(events, warn);
  settle_weights(events, spec, warn);
  warn_of_suspect_events(events, spec, warn);
  return {std::move(events), pool.file_columns};
}

}  // namespace lockstep
