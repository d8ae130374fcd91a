#include "results/store/database/locked_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/write_error.hpp"
#include "results/store/database/file_system.hpp"

namespace lockstep::results {

LockedFile::~LockedFile() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

bool LockedFile::lock(const std::filesystem::path& path) {
  while (true) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) fail_to_write(path, errno);
    struct flock whole {
      .l_type = F_WRLCK, .l_whence = SEEK_SET
    };
    if (fcntl(descriptor, F_OFD_SETLK, &whole) != 0) {
      const bool is_held = errno == EAGAIN || errno == EACCES;
      close(descriptor);
      if (is_held) return false;
      unlink(path.c_str());
      fail_without_locks(path.parent_path());
    }
    // The last holder may have removed the file between our opening and our locking it.
    struct stat status {};
    if (fstat(descriptor, &status) != 0 || status.st_nlink > 0) {
      path_ = path;
      descriptor_ = descriptor;
      return true;
    }
    close(descriptor);
  }
}

void LockedFile::rename(const std::filesystem::path& path) {
  if (::rename(path_.c_str(), path.c_str()) != 0) fail_to_write(path, errno);
  path_ = path;
}

bool LockedFile::is_locked(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock whole {
    .l_type = F_RDLCK, .l_whence = SEEK_SET
  };
  const bool is_held = fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  close(descriptor);
  return is_held;
}

}  // namespace lockstep::results
