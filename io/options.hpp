// This file declares the limits on a data file, and the options for reading one.
#pragma once

#include "io/columns/schema.hpp"

namespace lockstep::io {

// docs/reference/limits.md lists these limits.
constexpr size_t kMaxColumns = 100000;
constexpr size_t kMaxCellBytes = size_t{1} << 20;
constexpr size_t kMaxRowBytes = size_t{16} << 20;
// A categorical column may have this many different texts.
constexpr size_t kMaxLevels = 1000000;
constexpr size_t kMaxJsonBytes = size_t{64} << 20;

// Compressed data may unpack to this size, or to this many times their own.
constexpr size_t kFreelyUnpackedBytes = size_t{512} << 20;
constexpr size_t kMaxUnpackingRatio = 250;

// A block holds about this many cells, where the file's size does not bound them.
constexpr size_t kCellsPerBlock = size_t{1} << 20;

// An option that is not given is detected from the file, except for the encoding.
struct ReadOptions {
  std::optional<bool> header;
  std::optional<char> delimiter;  // A space stands for any run of blanks.
  std::optional<char> decimal;
  // Where a file leaves its decimal mark open, it is a comma, as it was in the study's own file.
  bool expects_decimal_comma = false;
  Names missing;                            // These add to the usual spellings.
  std::optional<size_t> skip_lines;         // These lines lie above the table.
  std::optional<std::string> format;        // It applies only to text files.
  std::optional<std::string> default_tree;  // It is chosen from a ROOT file with several trees.
  std::optional<std::string> encoding;      // It is a name of iconv's. The default is UTF-8.
  Schema types;                             // The type of any other column is inferred.
  // Predictions must line up with the file's rows. Training leaves out those without any value.
  bool keeps_empty_rows = false;
  // If it is set, a line that starts with "# " is a comment even where it could be a row.
  bool skips_hashed_rows = false;
  // If it is set, cells mean what they did to the studies of edition 1.
  bool has_first_edition_cells = false;
  // A thread reads about this much of a file at a time. No result depends on it.
  size_t block_bytes = size_t{1} << 18;
};

}  // namespace lockstep::io
