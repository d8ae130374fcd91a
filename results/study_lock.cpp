#include "results/study_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/write_error.hpp"

namespace lockstep {

StudyLock::StudyLock(const std::filesystem::path& database, const std::string& study) {
  Hash hash;
  hash.add(study);
  path_ =
      fmt::format("{}-{}.lock", std::filesystem::weakly_canonical(database).string(), hash.hex());
  while (true) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_to_write(path_, errno);
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor_);
      refuse("another process is running study {} in {}. Wait for it, or use --set name=NEW_NAME.",
             quote(study), database.string());
    }
    // The last holder may have removed the file between our opening and our locking it.
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || status.st_nlink > 0) return;
    close(descriptor_);
  }
}

StudyLock::~StudyLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace lockstep
