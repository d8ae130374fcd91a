#include "io/table_file.hpp"

#include <set>

namespace lockstep::io {

std::string positional_name(size_t position) { return fmt::format("column_{}", position); }

Names numbered_names(std::string_view stem, size_t count) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

void check_column_count(size_t count, const std::string& path) {
  if (count <= kMaxColumns) return;
  refuse("{} has more than {} columns, which is the limit. A table has a row for each event.", path,
         with_commas(kMaxColumns));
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

Block IndexedFile::read(size_t index, std::span<const size_t> positions) const {
  const size_t first = index * block_rows_;
  Block block(positions.size());
  block.number_rows(first, std::min(block_rows_, rows_ - first));
  read_cells(first, positions, block);
  return block;
}

size_t choose_length(std::span<const ArrayLength> arrays, const Names& expected,
                     const std::string& path) {
  if (arrays.empty()) refuse("{} holds no array.", path);
  std::set<size_t> all;
  std::set<size_t> named;
  Names shown;
  for (const auto& [name, rows] : arrays) {
    all.insert(rows);
    shown.push_back(fmt::format("{} ({})", name, with_commas(rows)));
    for (const std::string& column : expected) {
      const size_t bar = column.rfind('_');
      const bool is_part = column.substr(0, bar) == name && parse_integer(column.substr(bar + 1));
      if (column == name || is_part) named.insert(rows);
    }
  }
  if (all.size() == 1) return *all.begin();
  if (named.size() == 1) return *named.begin();
  refuse(
      "{} holds arrays of different lengths: {}. Name a target or features of one length, and the "
      "arrays of that length are read.",
      path, join(shown));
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

}  // namespace lockstep::io
