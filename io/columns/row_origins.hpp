// This file records the file and the line that each row of a table came from.
#pragma once

#include <span>

#include "base/text/text.hpp"

namespace lockstep::io {

class RowOrigins {
 public:
  // `noun` is what the file counts, such as "line".
  void add_file(std::string path, std::string noun);
  // Adds rows with these Block::row_ids to the last file.
  void add_rows(std::span<const size_t> ids);

  // Returns the origins of these rows, which must be in ascending order.
  RowOrigins select(std::span<const size_t> rows) const;

  size_t size() const { return files_.empty() ? 0 : files_.back().end; }
  // Returns an index among all rows. A file after the last starts at size().
  size_t first_row(size_t file) const { return file == 0 ? 0 : files_[file - 1].end; }
  size_t rows_of(size_t file) const { return files_[file].end - first_row(file); }
  // Returns a text such as: events.csv, line 12, column "pt"
  std::string location(size_t row, std::string_view column) const;

 private:
  struct File {
    std::string path, noun;
    size_t end;
  };

  // From this row on, the identifiers count up by one.
  struct Run {
    size_t row, id;
  };

  size_t id_in_file(size_t row) const;

  std::vector<File> files_;
  std::vector<Run> runs_;
};

}  // namespace lockstep::io
