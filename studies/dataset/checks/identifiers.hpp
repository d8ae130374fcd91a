// This file finds columns that only number or name the rows. A model that reads one learns the
// order of the file.
#pragma once

#include "io/columns/row_origins.hpp"
#include "studies/dataset/checks/duplicates.hpp"

namespace lockstep::studies {

// Accepts names such as id, CustomerID, row_number and eventNumber.
bool has_identifier_name(std::string_view name);

// A column is an identifier if it counts the rows. It is one too if no value repeats within any of
// the first `files`, and it is text, is named like one, or has integers too dense not to repeat.
bool is_identifier(const Column& column, const FirstRows& firsts, const io::RowOrigins& origins,
                   size_t files);

}  // namespace lockstep::studies
