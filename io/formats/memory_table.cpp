#include "io/formats/memory_table.hpp"

#include <mutex>

namespace lockstep::io {
namespace {

struct TableRegistry {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const TableFile>> by_path;
};

// The registry is never destroyed, as its tables may belong to an interpreter that has ended.
TableRegistry& table_registry() {
  static auto* const all = new TableRegistry;
  return *all;
}

Cells cells_of(const Column& column, size_t first, size_t count) {
  Cells cells;
  for (size_t row = first; row < first + count; ++row) {
    if (!column.is_text) {
      cells.numbers.push_back(column.numbers[row]);
    } else {
      cells.texts.push_back(column.is_missing(row) ? std::string_view()
                                                   : column.levels[column.codes[row]]);
    }
  }
  return cells;
}

}  // namespace

MemoryColumns MemoryColumns::of(const Table& table) {
  using enum FileColumn::Kind;
  MemoryColumns content{table.rows()};
  for (const Column& column : table.columns) {
    if (column.size() != content.rows) {
      refuse("column {} has {}, and the first has {}.", quote(column.name),
             counted(column.size(), "row"), with_commas(content.rows));
    }
    const auto is_invalid = [&](int code) {
      return code < Column::kMissing || code >= std::ssize(column.levels);
    };
    if (std::ranges::any_of(column.codes, is_invalid)) {
      refuse("column {} has a code that is no index of its levels.", quote(column.name));
    }
    const FileColumn::Kind of_numbers = column.is_date ? kDates : kCells;
    content.columns.push_back({{column.name, column.is_text ? kCategories : of_numbers},
                               [&column](Block& /*holder*/, size_t first, size_t count) {
                                 return cells_of(column, first, count);
                               }});
  }
  return content;
}

MemoryFile::MemoryFile(std::string shown, MemoryColumns content, size_t block_rows)
    : IndexedFile(std::move(shown)), columns_in_memory_(std::move(content.columns)) {
  rows_ = content.rows;
  block_rows_ = block_rows;
  if (columns_in_memory_.empty()) refuse("{} has no columns.", path());
  for (const MemoryColumn& one : columns_in_memory_) add_column(one.column);
  hints_.is_literal = true;
  is_positional_ = names().front() == positional_name(0);
}

void MemoryFile::read_cells(size_t first, std::span<const size_t> positions, Block& block) const {
  for (size_t i = 0; i < positions.size(); ++i) {
    block.columns[i] = columns_in_memory_[positions[i]].read(block, first, block.rows());
  }
}

RegisteredTable::RegisteredTable(MemoryColumns content) : path_("<data>") {
  const std::scoped_lock lock(table_registry().mutex);
  for (int number = 2; table_registry().by_path.contains(path_); ++number) {
    path_ = fmt::format("<data {}>", number);
  }
  table_registry().by_path.emplace(path_, std::make_shared<MemoryFile>(path_, std::move(content)));
}

RegisteredTable::~RegisteredTable() {
  decltype(TableRegistry::by_path)::node_type entry;  // Its columns are destroyed after the lock.
  const std::scoped_lock lock(table_registry().mutex);
  entry = table_registry().by_path.extract(path_);
}

bool is_memory_path(const std::filesystem::path& path) {
  return path.native().starts_with("<data") && path.native().ends_with('>');
}

std::shared_ptr<const TableFile> find_memory_table(const std::filesystem::path& path) {
  const std::scoped_lock lock(table_registry().mutex);
  const auto found = table_registry().by_path.find(path);
  if (found == table_registry().by_path.end()) {
    refuse(
        "{} stands for events that were in a program's memory. Give them again, as a file or "
        "from Python as data=.",
        path.string());
  }
  return found->second;
}

}  // namespace lockstep::io
