// These functions print text and JSON. Results go to stdout, and notes and warnings to stderr.
#pragma once

#include "base/text/number_format.hpp"
#include "base/text/text.hpp"

namespace lockstep::cli {

// Prints to stderr and ignores failure, so that a closed pipe does not end the work.
void print_note(const std::string& lines);
void print_warning(const std::string& message);
void print_json(const Json& json);
// Prints `json` if `as_json`, and otherwise the note "Wrote WHAT."
void print_written(bool as_json, const Json& json, const std::string& what);

// Prints the rows in aligned columns, with control characters escaped.
void print_columns(std::vector<Names> rows, std::string_view indent = "");

}  // namespace lockstep::cli
