#include "io/formats/memory_table.hpp"

#include <mutex>

namespace lockstep {
namespace {

struct Loans {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const TableFile>> by_path;
  ParquetReader parquet_reader;
};

// Never destroyed, as what it holds may belong to an interpreter that has ended by then.
Loans& loans() {
  static auto* const all = new Loans;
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
    const auto is_stray = [&](int code) {
      return code < Column::kMissing || code >= std::ssize(column.levels);
    };
    if (std::ranges::any_of(column.codes, is_stray)) {
      refuse("column {} has a code that is no index of its levels.", quote(column.name));
    }
    content.columns.push_back({{column.name, column.is_text ? kCategories : kCells},
                               [&column](Block& /*holder*/, size_t first, size_t count) {
                                 return cells_of(column, first, count);
                               }});
  }
  return content;
}

MemoryFile::MemoryFile(std::string shown, MemoryColumns content, size_t block_rows)
    : TableFile(std::move(shown)), content_(std::move(content)), block_rows_(block_rows) {
  if (content_.columns.empty()) refuse("{} has no columns.", path());
  for (const MemoryColumn& one : content_.columns) add_column(one.column);
  hints_.is_literal = true;
  is_positional_ = names().front() == positional_name(0);
}

Block MemoryFile::read(size_t index, std::span<const size_t> positions) const {
  const size_t first = index * block_rows_;
  const size_t count = std::min(block_rows_, content_.rows - first);
  Block block;
  block.number_rows(first, count);
  for (const size_t position : positions) {
    block.columns.push_back(content_.columns[position].read(block, first, count));
  }
  return block;
}

LentTable::LentTable(MemoryColumns content) : path_("<data>") {
  const std::scoped_lock lock(loans().mutex);
  for (int number = 2; loans().by_path.contains(path_); ++number) {
    path_ = fmt::format("<data {}>", number);
  }
  loans().by_path.emplace(path_, std::make_shared<MemoryFile>(path_, std::move(content)));
}

LentTable::~LentTable() {
  decltype(Loans::by_path)::node_type loan;  // whose columns go after the lock does
  const std::scoped_lock lock(loans().mutex);
  loan = loans().by_path.extract(path_);
}

bool is_lent(const std::filesystem::path& path) {
  return path.native().starts_with("<data") && path.native().ends_with('>');
}

std::shared_ptr<const TableFile> find_lent(const std::filesystem::path& path) {
  const std::scoped_lock lock(loans().mutex);
  const auto found = loans().by_path.find(path);
  if (found == loans().by_path.end()) {
    refuse(
        "{} stands for events that were in a program's memory. Give them again, as a file or "
        "from Python as data=.",
        path.string());
  }
  return found->second;
}

void set_parquet_reader(ParquetReader reader) { loans().parquet_reader = std::move(reader); }

std::shared_ptr<const TableFile> open_parquet(const FileBytes& bytes) {
  if (!loans().parquet_reader) {
    refuse(
        "{} is a Parquet file, which only the lockstep command of the Python package reads. "
        "Install that, or save the table as CSV.",
        bytes.path());
  }
  return std::make_shared<MemoryFile>(bytes.path(), loans().parquet_reader(bytes));
}

}  // namespace lockstep
