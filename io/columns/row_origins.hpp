// Where each row of a table came from.
#pragma once

#include <span>

#include "base/text/text.hpp"

namespace lockstep {

class RowOrigins {
 public:
  // `noun` is what the file counts, such as "line".
  void add_file(std::string path, std::string noun);
  // To the last file.
  void add_rows(std::span<const size_t> places);

  // Of these rows alone, which rise.
  RowOrigins select(std::span<const size_t> rows) const;

  size_t size() const { return files_.empty() ? 0 : files_.back().end; }
  // Among all rows. A file after the last starts at size().
  size_t first_row(size_t file) const { return file == 0 ? 0 : files_[file - 1].end; }
  size_t rows_of(size_t file) const { return files_[file].end - first_row(file); }
  // Such as: events.csv, line 12, column "pt"
  std::string place(size_t row, std::string_view column) const;

 private:
  struct File {
    std::string path, noun;
    size_t end;
  };

  // From this row on, the places count up by one.
  struct Run {
    size_t row, place;
  };

  size_t place_in_file(size_t row) const;

  std::vector<File> files_;
  std::vector<Run> runs_;
};

}  // namespace lockstep
