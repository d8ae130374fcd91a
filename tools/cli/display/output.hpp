// Text for people, and JSON for programs. Results go to stdout and warnings to stderr.
#pragma once

#include "base/text/number_format.hpp"
#include "base/text/text.hpp"

namespace lockstep::cli {

// To stderr. If nobody reads that any more, the work goes on.
void print_remark(const std::string& lines);
void print_warning(const std::string& message);
void print_json(const Json& json);

// Rows of cells, made visible, in aligned columns.
void print_columns(std::vector<Names> rows, std::string_view indent = "");

}  // namespace lockstep::cli
