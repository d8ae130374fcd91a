// This file declares the options for reading a data file.
#pragma once

#include "base/text/text.hpp"

namespace lockstep {

// An option that is not given is detected from the file, except for the encoding.
struct ReadOptions {
  std::optional<bool> header;
  std::optional<char> delimiter;  // A space stands for any run of blanks.
  std::optional<char> decimal;
  Names missing;                          // These add to the usual spellings.
  std::optional<size_t> skip_lines;       // These lines lie above the table.
  std::optional<std::string> format;      // It applies only to text files.
  std::optional<std::string> usual_tree;  // It is chosen from a ROOT file with several trees.
  std::optional<std::string> encoding;    // It is a name of iconv's. The default is UTF-8.
  // Predictions must line up with the file's rows. Training leaves out those without any value.
  bool keeps_empty_rows = false;
  // A thread reads about this much of a file at a time. No result depends on it.
  size_t block_bytes = size_t{1} << 18;
};

}  // namespace lockstep
