// These functions store blobs of any size. SQLite limits a blob to 1 GB, so a row holds only the
// first part of a large one. The others are in the table blob_parts, and are deleted with the row.
#pragma once

#include "results/store/database/sqlite.hpp"

namespace lockstep::results {

// An update of any other column writes the first part again, so it is small.
constexpr size_t kBlobPartBytes = size_t{1} << 20;

struct BlobOwner {
  std::string table;
  int64_t study_id;
  std::string item;  // This is the rest of the row's key.
};

// Returns the first part, which the caller stores in the same transaction.
std::span<const uint8_t> store_later_parts(sqlite::Connection& db, const BlobOwner& owner,
                                           std::span<const uint8_t> whole);

// `row` must be at the owner's row, and have the first part in its first column.
sqlite::Blob read_all_parts(sqlite::Connection& db, const BlobOwner& owner,
                            const sqlite::Statement& row);

}  // namespace lockstep::results
