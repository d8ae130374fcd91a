// The header of PROBEN1's .dt files (Prechelt, 1994): seven lines of KEY=COUNT above a table.
#pragma once

#include "base/text.hpp"

namespace lockstep {

struct ProbenHeader {
  static constexpr size_t kLines = 7;

  Names inputs, outputs;              // the columns: input_0, input_1, ... and then output_0, ...
  bool has_classes;                   // whether the outputs mark one class each
  size_t training, validation, test;  // rows, in this order
  size_t bytes;

  // None if the text starts otherwise. Throws InputError for a header that is broken.
  static std::optional<ProbenHeader> read(std::string_view text, const std::string& path);
};

}  // namespace lockstep
