#include "results/checkpoint_store.hpp"

#include "results/database.hpp"

namespace lockstep {

CheckpointStore::CheckpointStore(const std::filesystem::path& database, int64_t study_id)
    : db_(open_for_writing(database)), study_id_(study_id) {}

sqlite::Blob CheckpointStore::load(const std::string& name) {
  sqlite::Statement row =
      db_.query("SELECT state FROM checkpoints WHERE study_id = ? AND name = ?", study_id_, name);
  return row.step() ? row.blob(0) : sqlite::Blob();
}

void CheckpointStore::save(const Names& names, const std::function<sqlite::Blob(size_t)>& state_of,
                           const Names& spent) {
  sqlite::Transaction transaction(db_);
  for (const std::string& name : spent) {
    db_.query("DELETE FROM checkpoints WHERE study_id = ? AND name = ?", study_id_, name).run();
  }
  for (size_t i = 0; i < names.size(); ++i) {
    db_.query("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", study_id_, names[i],
              state_of(i))
        .run();
  }
  transaction.commit();
}

void CheckpointStore::clear() {
  db_.query("DELETE FROM checkpoints WHERE study_id = ?", study_id_).run();
}

}  // namespace lockstep
