#include "studies/tables/row_origins.hpp"

#include <fmt/format.h>

namespace lockstep {

void RowOrigins::add_file(std::string path, std::string noun) {
  files_.push_back({std::move(path), std::move(noun), size()});
}

void RowOrigins::add_rows(std::span<const size_t> places) {
  for (const size_t place : places) {
    const size_t row = files_.back().end++;
    if (runs_.empty() || runs_.back().place + (row - runs_.back().row) != place) {
      runs_.push_back({row, place});
    }
  }
}

std::string RowOrigins::place(size_t row, std::string_view column) const {
  const File& file = *std::ranges::upper_bound(files_, row, {}, &File::end);
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, row, {}, &Run::row));
  return fmt::format("{}, {} {}, column {}", file.path, file.noun, run.place + (row - run.row),
                     quote(column));
}

}  // namespace lockstep
