// A LockedFile is empty, and exists to be locked. The system frees the lock however a process ends.
#pragma once

#include <filesystem>

namespace lockstep::results {

// The lock is on a range of bytes, as SQLite's are, so it holds among the same machines.
class LockedFile {
 public:
  LockedFile() = default;
  // Removes the file.
  ~LockedFile();
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  // Creates the file if need be, and returns false if another holds the lock. Call it only once.
  bool lock(const std::filesystem::path& path);
  void rename(const std::filesystem::path& path);

  static bool is_locked(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace lockstep::results
