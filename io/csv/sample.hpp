// This file reads the first records of a delimited file, from which its layout is detected.
#pragma once

#include "io/options.hpp"
#include "io/text_blocks.hpp"

namespace lockstep::io {

struct CsvRecord {
  Names cells;
  TextPosition start, end;
  bool starts_with_hash, has_quotes;
  std::string_view error;

  bool is_blank() const { return std::ranges::all_of(cells, &std::string::empty); }
};

struct CsvSample {
  char delimiter;
  TextPosition start;
  std::vector<CsvRecord> records;            // They leave out comments that start with "# ".
  std::optional<CsvRecord> opening_comment;  // It is the last above the records, less its "# ".

  // Starts below ReadOptions::skip_lines. Throws InputError if a row is too long or too wide.
  static CsvSample read(const TextFile& file, const ReadOptions& options);
};

bool can_detect_delimiter(char delimiter);

}  // namespace lockstep::io
