#pragma once

#include "base/text/text.hpp"

namespace lockstep {

// How a data file is read. What is not given is told from the file.
struct ReadOptions {
  std::optional<bool> header;
  std::optional<char> delimiter;  // a space stands for any run of blanks
  std::optional<char> decimal;
  Names missing;                          // besides the usual spellings
  std::optional<size_t> skip_lines;       // above the table
  std::optional<std::string> format;      // of a text file
  std::optional<std::string> usual_tree;  // taken from a ROOT file that has several, if it is there
  // Predictions must line up with the file's rows. Training leaves out those without any value.
  bool keeps_empty_rows = false;
  // About how much of a file a thread takes at a time. No result depends on it.
  size_t block_bytes = size_t{1} << 18;
};

}  // namespace lockstep
