#include "results/store/database/writer_marker.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace lockstep {
namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

std::filesystem::path marker_prefix(const std::filesystem::path& database) {
  return weakly_canonical(absolute(database)).string() + "-writer-";
}

// Removes the last "-NUMBER" from the text.
std::optional<int64_t> take_last_number(std::string& text) {
  const size_t dash = text.rfind('-');
  if (dash == std::string::npos) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text.substr(dash + 1));
  text.resize(dash);
  return number;
}

}  // namespace

void refuse_unseen_writers(const std::filesystem::path& database) {
  const std::filesystem::path prefix = marker_prefix(database);
  const std::string start = prefix.filename();
  std::error_code absent;
  for (const std::filesystem::path& marker :
       std::filesystem::directory_iterator(prefix.parent_path(), absent)) {
    std::string host = marker.filename();
    if (!host.starts_with(start)) continue;
    host.erase(0, start.size());
    const int64_t process = take_last_number(host) ? take_last_number(host).value_or(0) : 0;
    const bool is_here = host == host_name();
    if (process <= 0 || (is_here && process == getpid()) || LockedFile::is_locked(marker)) continue;
    if (is_here && kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH) {
      remove(marker, absent);
    } else if (exists(marker, absent)) {
      refuse(
          "process {} on {} is writing to {}, and this file system does not show its locks here, "
          "so using the database now could damage it. Wait for that job, or give this one its own "
          "--db. If that job has ended, remove {}.",
          process, host, database.string(), marker.string());
    }
  }
}

std::unique_ptr<LockedFile> mark_as_writer(const std::filesystem::path& database) {
  static std::atomic<int> count = 0;
  const std::string name =
      fmt::format("{}{}-{}-{}", marker_prefix(database).string(), host_name(), getpid(), ++count);
  // The marker gets its name once it is locked, so that nobody on this machine finds it unlocked.
  auto marker = std::make_unique<LockedFile>();
  marker->lock(name + ".lock");
  marker->rename(name);
  refuse_unseen_writers(database);
  return marker;
}

}  // namespace lockstep
