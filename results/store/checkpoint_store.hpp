// The states of a study's unfinished candidates, by name. The caller holds the StudyLock.
#pragma once

#include <functional>

#include "base/text/text.hpp"
#include "results/store/database/sqlite.hpp"

namespace lockstep {

class CheckpointStore {
 public:
  // It has its own connection, since trials are written meanwhile.
  CheckpointStore(const std::filesystem::path& database, int64_t study_id);

  // Empty if there is none, or it is damaged: the candidate then starts again, to the same end.
  sqlite::Blob load(const std::string& name);
  // One transaction, which also drops those that are `spent`.
  void save(const Names& names, const std::function<sqlite::Blob(size_t)>& state_of,
            const Names& spent);
  void drop(const std::string& name);
  // Keeps those whose names start so.
  void clear_all_but(std::string_view prefix);

 private:
  sqlite::Connection db_;
  int64_t study_id_;
};

}  // namespace lockstep
