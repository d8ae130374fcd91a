// Columns that only number or name the rows. A model that reads one learns the order of the file.
#pragma once

#include "io/columns/row_origins.hpp"
#include "studies/dataset/checks/equal_rows.hpp"

namespace lockstep {

// Such as id, CustomerID, row_number or eventNumber.
bool has_identifier_name(std::string_view name);

// Whether it counts the rows, or no two different rows of any of the first `files` share a value in
// it where a measurement would: it is text, its name says so, or its whole numbers are too dense.
bool is_identifier(const Column& column, const FirstRows& firsts, const RowOrigins& origins,
                   size_t files);

}  // namespace lockstep
