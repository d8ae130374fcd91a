// A StudyLock lets one process at a time run a study, by a locked file beside the database.
#pragma once

#include <string>

#include "results/store/database/locked_file.hpp"

namespace lockstep {

class StudyLock {
 public:
  // Throws InputError if another run holds it.
  StudyLock(const std::filesystem::path& database, const std::string& study);

 private:
  LockedFile file_;
};

}  // namespace lockstep
