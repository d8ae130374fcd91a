#include "results/store/database/blob_parts.hpp"

namespace lockstep::results {

std::span<const uint8_t> store_later_parts(sqlite::Connection& db, const BlobOwner& owner,
                                           std::span<const uint8_t> whole) {
  const auto part_at = [&](size_t start) {
    return whole.subspan(start, std::min(kBlobPartBytes, whole.size() - start));
  };
  for (size_t start = kBlobPartBytes; start < whole.size(); start += kBlobPartBytes) {
    db.query("INSERT INTO blob_parts VALUES (?, ?, ?, ?, ?)", owner.table, owner.study_id,
             owner.item, static_cast<int64_t>(start / kBlobPartBytes), part_at(start))
        .run();
  }
  return part_at(0);
}

sqlite::Blob read_all_parts(sqlite::Connection& db, const BlobOwner& owner,
                            const sqlite::Statement& row) {
  const std::string from = " FROM blob_parts WHERE owner = ? AND study_id = ? AND item = ?";
  sqlite::Blob whole = row.blob(0);
  if (whole.size() < kBlobPartBytes) return whole;
  whole.reserve(whole.size() + db.integer("SELECT total(length(bytes))" + from, owner.table,
                                          owner.study_id, owner.item));
  sqlite::Statement parts =
      db.query("SELECT bytes" + from + " ORDER BY part", owner.table, owner.study_id, owner.item);
  while (parts.step()) {
    const sqlite::Blob part = parts.blob(0);
    whole.insert(whole.end(), part.begin(), part.end());
  }
  return whole;
}

}  // namespace lockstep::results
