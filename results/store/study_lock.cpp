#include "results/store/study_lock.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/text.hpp"

namespace lockstep {

StudyLock::StudyLock(const std::filesystem::path& database, const std::string& study) {
  Hash hash;
  hash.add(study);
  if (!file_.lock(fmt::format("{}-{}.lock", weakly_canonical(database).string(), hash.hex()))) {
    refuse("another process is running study {} in {}. Wait for it, or use --set name=NEW_NAME.",
           quote(study), database.string());
  }
}

}  // namespace lockstep
