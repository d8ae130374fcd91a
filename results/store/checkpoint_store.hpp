// This store keeps the states of unfinished candidates by name. The caller holds the StudyLock.
#pragma once

#include <functional>

#include "base/text/text.hpp"
#include "results/store/database/sqlite.hpp"

namespace lockstep::results {

class CheckpointStore {
 public:
  // It has its own connection, since trials are written meanwhile.
  CheckpointStore(const std::filesystem::path& database, int64_t study_id);

  // Returns an empty blob if the state is absent or damaged. The candidate then starts again, and
  // reaches the same result.
  sqlite::Blob load(const std::string& name);
  // Saves the states and drops the `obsolete` ones, in one transaction.
  void save(const Names& names, const std::function<sqlite::Blob(size_t)>& state_of,
            const Names& obsolete);
  void drop(const std::string& name);
  // Drops every state whose name does not start with `prefix`.
  void clear_all_but(std::string_view prefix);

 private:
  sqlite::Connection db_;
  int64_t study_id_;
};

}  // namespace lockstep::results
