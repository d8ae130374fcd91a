// This file settles which of the columns that were read stay features, and what their types mean
// for the split.
#pragma once

#include "studies/dataset/checks/duplicates.hpp"
#include "studies/dataset/column_roles.hpp"
#include "studies/dataset/raw_dataset.hpp"

namespace lockstep::studies {

// Drops free text, and the column of data.split.time unless it holds dates. The features come first
// among the columns.
void drop_by_type(io::Rows& read, ColumnRoles& roles, const DataSpec& spec, const Warn& warn);

// Identifiers stay if there is no other feature. Returns whether any was dropped.
bool drop_identifiers(RawDataset& raw, const FirstRows& equal, const io::RowOrigins& origins,
                      const DataSpec& spec, const ColumnRoles& roles, const Warn& warn);

// Returns a date among the features by which the first `rows` rows rise or fall, if a split can use
// it.
std::optional<std::string> find_ordering_date(const Table& features, size_t rows, const Warn& warn);

}  // namespace lockstep::studies
