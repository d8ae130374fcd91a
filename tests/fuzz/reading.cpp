#include "tests/fuzz/reading.hpp"

#include "io/columns/rows.hpp"

namespace lockstep::fuzz {
namespace {

// Returns nothing if the file is refused.
std::optional<Names> cells_of(const io::TableAddress& address, const io::ReadOptions& options,
                              const Names& expected) {
  try {
    const io::RowSource source{io::open_table(address, options, expected)};
    std::vector<io::ColumnRequest> requests;
    for (const std::string& name : io::scalar_columns(*source.file, source.file->names(), ignore)) {
      requests.push_back({.name = name});
    }
    const auto [table, origins, types] = io::read_rows({&source, 1}, requests, options, ignore);
    require(origins.size() <= source.file->max_rows(), "a file has no more rows than it promises");
    Names cells;
    for (const Column& column : table.columns) {
      require(column.size() == origins.size(), "every column has every row");
      for (size_t row = 0; row < column.size(); ++row) cells.push_back(column.text(row));
    }
    if (origins.size() > 0) cells.push_back(origins.location(origins.size() - 1, ""));
    return cells;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void read_table(const io::TableAddress& address, io::ReadOptions options, const Names& expected) {
  std::error_code absent;
  const std::optional<Names> whole = cells_of(address, options, expected);
  if (whole && whole->size() > 10000) return;  // Tiny blocks would only take long.
  options.block_bytes = 1 + std::filesystem::file_size(address.path, absent) / 5;
  require(cells_of(address, options, expected) == whole, "blocks do not change the table");
}

}  // namespace lockstep::fuzz
