#pragma once

#include <filesystem>
#include <string>

namespace lockstep {

// Lets one process at a time run a study. It locks an empty file beside the database, so the system
// frees it however the process ends.
class StudyLock {
 public:
  // Throws InputError if another run holds it.
  StudyLock(const std::filesystem::path& database, const std::string& study);
  ~StudyLock();
  StudyLock(const StudyLock&) = delete;
  StudyLock& operator=(const StudyLock&) = delete;

 private:
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace lockstep
