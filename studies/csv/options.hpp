#pragma once

#include "base/text.hpp"

namespace lockstep {

// What is not given is told from each file's first lines.
struct CsvOptions {
  std::optional<bool> header;
  std::optional<char> delimiter;  // a space stands for any run of blanks
  char decimal = '.';
  Names missing;  // besides the usual spellings
  // Predictions must line up with the file's rows. Training leaves out those without any value.
  bool keeps_empty_rows = false;
  // About how much text a thread parses at a time. No result depends on it.
  size_t block_bytes = size_t{1} << 20;
};

}  // namespace lockstep
