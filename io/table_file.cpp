#include "io/table_file.hpp"

#include <set>

#include "io/limits.hpp"

namespace lockstep {

std::string positional_name(size_t position) { return fmt::format("column_{}", position); }

Names numbered_names(std::string_view stem, size_t count) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

void check_column_count(size_t count, const std::string& path) {
  if (count <= kMostColumns) return;
  refuse("{} has more than {} columns, which is the limit. A table has a row for each event.", path,
         with_commas(kMostColumns));
}

size_t TableFile::position_of(const std::string& name) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) throw InputError(explain_absence(name));
  if (found->second == kRepeated) {
    refuse("{} has more than one column called {}. Rename them.", path_, quote(name));
  }
  if (const FileColumn& column = columns_[found->second];
      column.kind == FileColumn::Kind::kUnreadable) {
    refuse("{}: column {} holds {}, and only numbers, text and arrays of numbers can be read.",
           path_, quote(name), column.type);
  }
  return found->second;
}

std::string TableFile::explain_absence(const std::string& name) const {
  return fmt::format("{} has no column {}. {}", path_, quote(name), suggest(name, names_));
}

void TableFile::add_column(FileColumn column) {
  check_column_count(columns_.size() + 1, path_);
  const auto [entry, is_new] = positions_.emplace(column.name, columns_.size());
  if (!is_new) entry->second = kRepeated;
  names_.push_back(column.name);
  columns_.push_back(std::move(column));
}

void TableFile::add_columns(const Names& names) {
  for (const std::string& name : names) add_column({name});
}

Names scalar_columns(const TableFile& file, const Names& names, const Warn& warn) {
  std::set<std::string_view> others;
  for (const FileColumn& column : file.columns()) {
    if (column.kind == FileColumn::Kind::kArrays || column.kind == FileColumn::Kind::kUnreadable) {
      others.insert(column.name);
    }
  }
  Names scalars;
  Names left_out;
  for (const std::string& name : names) {
    (others.contains(name) ? left_out : scalars).push_back(name);
  }
  if (!left_out.empty()) {
    warn(
        fmt::format("{}: left out {} of arrays or other types: {}. To use an array, ask for an "
                    "element, as in x[0], or for sum(x) or size(x).",
                    file.path(), counted(left_out.size(), "column"), join(left_out, 5)));
  }
  return scalars;
}

}  // namespace lockstep
