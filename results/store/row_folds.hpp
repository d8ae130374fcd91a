// Rows' folds as the bytes that a database holds.
#pragma once

#include "results/records.hpp"
#include "results/store/database/sqlite.hpp"

namespace lockstep {

sqlite::Blob pack_row_folds(std::span<const RowFold> rows);
// Appends them to `rows`.
void unpack_row_folds(const sqlite::Blob& bytes, std::vector<RowFold>& rows);

}  // namespace lockstep
