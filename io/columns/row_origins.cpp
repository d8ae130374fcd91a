#include "io/columns/row_origins.hpp"

#include <fmt/format.h>
#include <array>

namespace lockstep::io {

void RowOrigins::add_file(std::string path, std::string noun) {
  files_.push_back({std::move(path), std::move(noun), size()});
}

void RowOrigins::add_rows(std::span<const size_t> ids) {
  for (const size_t id : ids) {
    const size_t row = files_.back().end++;
    if (runs_.empty() || runs_.back().id + (row - runs_.back().row) != id) {
      runs_.push_back({row, id});
    }
  }
}

RowOrigins RowOrigins::select(std::span<const size_t> rows) const {
  RowOrigins chosen;
  for (const File& file : files_) {
    chosen.add_file(file.path, file.noun);
    for (; !rows.empty() && rows.front() < file.end; rows = rows.subspan(1)) {
      chosen.add_rows(std::array{id_in_file(rows.front())});
    }
  }
  return chosen;
}

size_t RowOrigins::id_in_file(size_t row) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::row));
  return run.id + (row - run.row);
}

std::string RowOrigins::location(size_t row, std::string_view column) const {
  const File& file = *std::ranges::upper_bound(files_, row, {}, &File::end);
  return fmt::format("{}, {} {}, column {}", file.path, file.noun, id_in_file(row), quote(column));
}

}  // namespace lockstep::io
