#include "results/store/checkpoint_store.hpp"

#include "base/hash.hpp"
#include "results/store/database/blob_parts.hpp"
#include "results/store/database/database.hpp"

namespace lockstep::results {
namespace {

constexpr size_t kChecksumBytes = 16;

// A state is raw memory that its family does not check, so this checksum is stored after it.
sqlite::Blob checksum_of(const sqlite::Blob& state) {
  Hash hash;
  hash.add(state);
  const std::string digits = hash.hex();
  return {digits.begin(), digits.end()};
}

}  // namespace

CheckpointStore::CheckpointStore(const std::filesystem::path& database, int64_t study_id)
    : db_(open_for_writing(database)), study_id_(study_id) {}

sqlite::Blob CheckpointStore::load(const std::string& name) {
  sqlite::Statement row =
      db_.query("SELECT state FROM checkpoints WHERE study_id = ? AND name = ?", study_id_, name);
  sqlite::Blob state =
      row.step() ? read_all_parts(db_, {"checkpoints", study_id_, name}, row) : sqlite::Blob();
  if (state.size() <= kChecksumBytes) return {};
  const sqlite::Blob checksum(state.end() - kChecksumBytes, state.end());
  state.resize(state.size() - kChecksumBytes);
  if (checksum != checksum_of(state)) state.clear();
  return state;
}

void CheckpointStore::save(const Names& names, const std::function<sqlite::Blob(size_t)>& state_of,
                           const Names& obsolete) {
  sqlite::Transaction transaction(db_);
  for (const std::string& name : obsolete) drop(name);
  for (size_t i = 0; i < names.size(); ++i) {
    drop(names[i]);
    sqlite::Blob state = state_of(i);
    std::ranges::copy(checksum_of(state), std::back_inserter(state));
    db_.query("INSERT INTO checkpoints VALUES (?, ?, ?)", study_id_, names[i],
              store_later_parts(db_, {"checkpoints", study_id_, names[i]}, state))
        .run();
  }
  transaction.commit();
}

void CheckpointStore::drop(const std::string& name) {
  db_.query("DELETE FROM checkpoints WHERE study_id = ? AND name = ?", study_id_, name).run();
}

void CheckpointStore::clear_all_but(std::string_view prefix) {
  db_.query("DELETE FROM checkpoints WHERE study_id = ? AND instr(name, ?) != 1", study_id_, prefix)
      .run();
}

}  // namespace lockstep::results
