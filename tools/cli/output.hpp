// Text for people, and JSON for programs. Results go to stdout and warnings to stderr.
#pragma once

#include "base/json.hpp"
#include "base/text.hpp"

namespace lockstep::cli {

// To stderr. If nobody reads that any more, the work goes on.
void print_remark(const std::string& lines);
void print_warning(const std::string& message);
void print_json(const Json& json);

// A score or another measured number, to six digits. A large one keeps two decimals, in which
// log likelihoods differ.
std::string figure(double value);
// Such as 0.42 s, 3 min 05 s.
std::string duration(double seconds);
// As in a study file: [tanh, relu], {min: 1, max: 3}. Null is empty.
std::string plain(const Json& json);

// Rows of cells, made visible, in aligned columns.
void print_columns(std::vector<Names> rows, std::string_view indent = "");

}  // namespace lockstep::cli
