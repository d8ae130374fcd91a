// A StudyLock lets one process at a time run a study, by a locked file beside the database.
#pragma once

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/text.hpp"
#include "results/store/database/locked_file.hpp"

namespace lockstep::results {

class StudyLock {
 public:
  // Throws InputError if another run holds it.
  StudyLock(const std::filesystem::path& database, const std::string& study) {
    Hash hash;
    hash.add(study);
    if (!file_.lock(fmt::format("{}-{}.lock", weakly_canonical(database).string(), hash.hex()))) {
      refuse("another process is running study {} in {}. Wait for it, or use --set name=NEW_NAME.",
             quote(study), database.string());
    }
  }

 private:
  LockedFile file_;
};

}  // namespace lockstep::results
