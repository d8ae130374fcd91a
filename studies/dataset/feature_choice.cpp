#include "studies/dataset/feature_choice.hpp"

#include "base/system/parallel.hpp"
#include "studies/dataset/checks/identifiers.hpp"

namespace lockstep::studies {

void drop_by_type(io::Rows& read, ColumnRoles& roles, const DataSpec& spec, const Warn& warn) {
  if (!spec.features.empty()) return;
  const Names all = roles.features;
  for (size_t i = all.size(); i-- > 0;) {
    const io::ColumnType type = read.types.at(all[i]).type;
    const bool only_splits = all[i] == roles.split && (type != io::ColumnType::kDate ||
                                                       spec.edition == engine::Edition::kFirst ||
                                                       spec.task == engine::Task::kDensity);
    if (type != io::ColumnType::kText && !only_splits) continue;
    read.table.columns.erase(read.table.columns.begin() + static_cast<ptrdiff_t>(i));
    roles.features.erase(roles.features.begin() + static_cast<ptrdiff_t>(i));
  }
  for (const std::string& name : all) {
    if (read.types.at(name).type != io::ColumnType::kText) continue;
    warn(
        fmt::format("column {} is free text, and is left out. To take it as categories, list it "
                    "under data.categorical or tune's --categorical.",
                    quote(name)));
  }
  if (roles.features.empty()) refuse("no column is left to learn from, without {}.", join(all));
}

bool drop_identifiers(RawDataset& raw, const FirstRows& equal, const io::RowOrigins& origins,
                      const DataSpec& spec, const ColumnRoles& roles, const Warn& warn) {
  std::vector<Column>& columns = raw.all.features.columns;
  const auto may_identify = [&](const std::string& name) {
    return io::schema_of(raw.types, name).value_or(io::ColumnSchema()).format.value_or("").empty();
  };
  Names found(columns.size());
  in_parallel(columns.size(), columns.size() * origins.size() * sizeof(double), [&](size_t i) {
    if (roles.types.contains(columns[i].name) || !may_identify(columns[i].name)) return;
    if (is_identifier(columns[i], equal, origins, spec.files.size())) found[i] = columns[i].name;
  });
  std::erase(found, "");
  if (found.empty() || found.size() == columns.size()) return false;
  for (const std::string& name : found) {
    warn(fmt::format(
        "column {} is an identifier, which names or counts the rows, and is left out. To use it, "
        "list it under data.features or tune's --features.",
        quote(name)));
    raw.types[name] = {io::ColumnType::kIdentifier};
  }
  for (Table* table : {&raw.all.features, &raw.left_out_features}) {
    std::erase_if(table->columns, [&](const Column& one) { return contains(found, one.name); });
  }
  return true;
}

std::optional<std::string> find_ordering_date(const Table& features, size_t rows,
                                              const Warn& warn) {
  constexpr size_t kMinDates = 20;  // Fewer could not fill the folds.
  for (const Column& column : features.columns) {
    size_t rises = 0;
    size_t falls = 0;
    double last = NAN;
    for (size_t row = 0; row < rows && column.is_date; ++row) {
      if (column.is_missing(row)) continue;
      rises += column.numbers[row] > last ? 1 : 0;
      falls += column.numbers[row] < last ? 1 : 0;
      last = column.numbers[row];
    }
    // A late entry here and there, or the start of another file, leaves the order plain.
    if (std::max(rises, falls) < kMinDates * (1 + std::min(rises, falls))) continue;
    if (column.count_missing() > 0) {
      warn(
          fmt::format("the rows are in the order of column {}, but it has gaps, so they are split "
                      "at random, which flatters a forecast. Fill them in, or cut those rows and "
                      "set data.split.time or tune's --time.",
                      quote(column.name)));
      continue;
    }
    warn(
        fmt::format("the rows are in the order of column {}, so models are scored on later rows "
                    "than they train on. To confirm that, set data.split.time or tune's --time. To "
                    "split at random, set data.split.shuffle to true.",
                    quote(column.name)));
    return column.name;
  }
  return std::nullopt;
}

}  // namespace lockstep::studies
